// What Scorer computes, several times sooner, for many rounds of the same arms and a polynomial
// kernel. The variance of a gap is then a small quadratic form in the context's monomials.
#pragma once

#include <vector>

#include "ivbandit/explore/plausibility.hpp"
#include "ivbandit/kernels/split_features.hpp"
#include "ivbandit/policies/iv/learner.hpp"

namespace ivbandit::detail {

// It holds working memory only.
class SplitScorer {
 public:
  // Needs a posterior, and rounds that share their actions.  out: (n, K), row-major.
  // Returns false where Scorer must do the work.
  bool assign_probabilities(const Learner& learner, const Rounds& rounds, double* out) {
    constexpr Index kRoundsAnArm = 4;  // Fewer would not pay for setting the forms up.
    const RewardFit& fit = learner.fit();
    const Basis& basis = learner.primal();
    const Index K = rounds.arms;
    const Index D = basis.size();
    if (rounds.size < kRoundsAnArm * K || !rounds.value.empty() || !rounds.available.empty() ||
        !split_.set_arms(basis.map, rounds.contexts.cols(), rounds.actions)) {
      return false;
    }
    auto by_arm = split_.arms();
    for (Index j = 0; j < D; ++j) by_arm.col(j) *= basis.unit[j];
    split_.set_coefficients(fit.mean.tail(D));
    split_.set_contexts(rounds.contexts, rounds.size);
    split_.evaluate(0, out);  // Only gaps matter.

    leaders_.resize(rounds.size);
    for (Index i = 0; i < rounds.size; ++i)
      leaders_[i] = std::max_element(out + i * K, out + (i + 1) * K) - (out + i * K);
    doubts_.assign(rounds.size * K, {});
    for (Index leader = 0; leader < K; ++leader) {
      if (!write_doubts(fit, leader, K)) return false;
    }
    plausible_probabilities(out, doubts_.data(), rounds.size, K, fit.freedom);
    return true;
  }

 private:
  // For the rounds that this arm leads. False if rounding would spoil a variance.
  bool write_doubts(const RewardFit& fit, Index leader, Index K) {
    constexpr double kMostCancellation = 1e8;
    led_.clear();
    for (Index i = 0; i < length(leaders_); ++i) {
      if (leaders_[i] == leader) led_.push_back(i);
    }
    if (led_.empty()) return true;
    const auto contexts = split_.contexts();
    const Index n = length(led_);
    const Index G = contexts.cols();
    auto M = monomials_.matrix(n, G);
    for (Index g = 0; g < G; ++g) {
      for (Index i = 0; i < n; ++i) M(i, g) = contexts(led_[i], g);
    }
    auto pushed = pushed_.matrix(n, G);
    auto sums = sums_.matrix(n, 3);  // The variance, the prior's, and the size of the terms.
    for (Index a = 0; a < K; ++a) {
      if (a == leader) continue;
      const auto form = form_of(fit, a, leader, G);
      pushed.setZero();
      add_product(M, form.topLeftCorner(G, G), pushed);
      sums.setZero();
      for (Index g = 0; g < G; ++g) {
        sums.col(0) += pushed.col(g).cwiseProduct(M.col(g));
        sums.col(1) += form(g, G) * M.col(g).cwiseAbs2();
        sums.col(2) += form(g, g) * M.col(g).cwiseAbs2();
      }
      for (Index i = 0; i < n; ++i) {
        if (!(sums(i, 2) <= kMostCancellation * sums(i, 0))) return false;
        doubts_[led_[i] * K + a] = Doubt::of(sums(i, 0), sums(i, 1));
      }
    }
    return true;
  }

  // [Q, q]: (G, G + 1), and padding.  With m the context's monomials, the gap between two arms has
  // the posterior variance  m' Q m  and the prior variance  q . m^2.
  Scratch::Block form_of(const RewardFit& fit, Index arm, Index leader, Index G) {
    const auto by_arm = split_.arms();
    const Index D = by_arm.cols();
    auto form = form_.matrix(simd::padded(G), G + 1);  // Whole packets multiply sooner.
    auto gaps = gaps_.matrix(form.rows(), D);
    auto loadings = loadings_.matrix(form.rows(), D);
    form.setZero();
    gaps.setZero();
    loadings.setZero();
    for (Index j = 0; j < D; ++j) {
      const double gap = gaps(split_.base(j), j) = by_arm(arm, j) - by_arm(leader, j);
      form(split_.base(j), G) += fit.prior[j] * gap * gap;
    }
    add_product(gaps, fit.root.bottomRightCorner(D, D), loadings);
    add_product_transposed(loadings, loadings.topRows(G), form.leftCols(G));
    return form;
  }

  SplitFeatures split_;
  std::vector<Index> leaders_, led_;
  std::vector<Doubt> doubts_;
  Scratch monomials_, pushed_, sums_, form_, gaps_, loadings_;
};

}  // namespace ivbandit::detail
