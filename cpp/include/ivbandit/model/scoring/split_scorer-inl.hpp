#pragma once

#include "ivbandit/linalg/products.hpp"
#include "ivbandit/model/scoring/split_scorer.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE bool SplitScorer::read(const Posterior& posterior, const Rounds& rounds) {
  constexpr Index kRoundsAnArm = 4;  // Fewer would not pay for setting the forms up.
  const bool plain = !rounds.has_prices() && rounds.available.empty();
  if (!rounds.share_actions() ||
      (posterior.has_errors() && (!plain || rounds.size < kRoundsAnArm * rounds.arms))) {
    return false;
  }
  const Revision& revision = posterior.revision;
  const MatrixView actions = actions_of(rounds);
  if (lineage_ != revision.lineage || updates_ != revision.updates ||
      !same_bits(actions.values(), {actions_.data(), actions_.size()})) {
    actions_.clear();
    if (!split_.set_arms(*posterior.features, rounds.contexts.cols(), actions)) return false;
    split_.set_coefficients(posterior.theta.tail(posterior.features->size()));
    actions_.append(actions.values());
    lineage_ = revision.lineage;
    updates_ = revision.updates;
  }
  split_.set_contexts(rounds.contexts, rounds.size);
  return true;
}

IVBANDIT_INLINE bool SplitScorer::write_gap_variances(const Posterior& posterior,
                                                      const std::vector<Index>& leaders,
                                                      GapVariance* out) {
  for (Index leader = 0; leader < split_.arms().rows(); ++leader) {
    led_.clear();
    for (Index i = 0; i < length(leaders); ++i) {
      if (leaders[i] == leader) led_.push_back(i);
    }
    if (!led_.empty() && !write_for_leader(posterior, leader, out)) return false;
  }
  return true;
}

IVBANDIT_INLINE MatrixView SplitScorer::actions_of(const Rounds& rounds) {
  if (rounds.one_hot_columns == 0) return rounds.actions;
  if (identity_.rows() != rounds.arms || identity_.cols() != rounds.one_hot_columns)
    identity_.setIdentity(rounds.arms, rounds.one_hot_columns);
  return identity_;
}

IVBANDIT_INLINE bool SplitScorer::write_for_leader(const Posterior& posterior, Index leader,
                                                   GapVariance* out) {
  constexpr double kMostCancellation = 1e8;  // It leaves a variance half of its digits.
  const Index K = split_.arms().rows();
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
    const auto form = form_of(posterior, a, leader, G);
    pushed.setZero();
    add_product(M, form.leftCols(G), pushed);
    sums.setZero();
    for (Index g = 0; g < G; ++g) {
      sums.col(0) += pushed.col(g).cwiseProduct(M.col(g));
      sums.col(1) += form(g, G) * M.col(g).cwiseAbs2();
      sums.col(2) += form(g, g) * M.col(g).cwiseAbs2();
    }
    for (Index i = 0; i < n; ++i) {
      if (!(sums(i, 2) <= kMostCancellation * sums(i, 0))) return false;
      out[led_[i] * K + a] = GapVariance::of(sums(i, 0), sums(i, 1));
    }
  }
  return true;
}

IVBANDIT_INLINE Scratch::Block SplitScorer::form_of(const Posterior& posterior, Index arm,
                                                    Index leader, Index G) {
  const auto by_arm = split_.arms();
  const Index D = by_arm.cols();
  auto form = form_.matrix(G, G + 1);
  auto gaps = gaps_.matrix(G, D);
  auto loadings = loadings_.matrix(G, D);
  form.setZero();
  gaps.setZero();
  loadings.setZero();
  for (Index j = 0; j < D; ++j) {
    const double gap = gaps(split_.base(j), j) = by_arm(arm, j) - by_arm(leader, j);
    form(split_.base(j), G) += posterior.prior_variances[j] * gap * gap;
  }
  add_product(gaps, posterior.root.bottomRightCorner(D, D), loadings);
  add_product_transposed(loadings, loadings, form.leftCols(G));
  return form;
}

}  // namespace ivbandit::detail
