// Polynomial features of many contexts and the same K arms, as a product of the two:
//
//   phi_j([c_i, a_k]) = contexts(i, base(j)) arms(k, j)
//
// The context has far fewer monomials than there are features, and all arms share them. The
// features' centre is left out, as it is the same for every arm.
#pragma once

#include <utility>
#include <vector>

#include "ivbandit/kernels/features.hpp"

namespace ivbandit::detail {

// It holds working memory only. The order is set_arms, set_coefficients, set_contexts, evaluate;
// the last two may repeat.
class SplitFeatures {
 public:
  // actions: (K, da).  Returns false for a map that does not split.
  bool set_arms(const Features& features, Index context_columns, MatrixView actions) {
    const MonomialFeatures* monomials = features.map().plain_monomials();
    if (monomials == nullptr) return false;
    arm_count_ = actions.rows();
    base_.resize(monomials->size());
    context_links_.clear();
    auto by_arm = arms();
    const bool splits =
        monomials->each_link([&](Index j, Index parent, Index column, double scale) {
          base_[j] = parent < 0 ? 0 : base_[parent];
          if (column >= 0 && column < context_columns) {
            context_links_.emplace_back(base_[j], column);
            base_[j] = length(context_links_);
          }
          for (Index k = 0; k < arm_count_; ++k) {
            by_arm(k, j) = scale * (parent < 0 ? 1 : by_arm(k, parent)) *
                           (column < context_columns ? 1 : actions(k, column - context_columns));
          }
        });
    for (Index j = 0; j < features.unit().size() && splits; ++j)
      by_arm.col(j) *= features.unit()[j];
    return splits;
  }

  void set_coefficients(const VectorIn& coefficients) {
    const auto by_arm = arms();
    auto weights = weights_.matrix(arm_count_, bases());
    weights.setZero();
    for (Index j = 0; j < by_arm.cols(); ++j) {
      for (Index k = 0; k < arm_count_; ++k) weights(k, base_[j]) += coefficients[j] * by_arm(k, j);
    }
  }

  // given: (n, dc), or empty.
  void set_contexts(MatrixView given, Index n) {
    rounds_ = n;
    auto monomials = contexts();
    double* to = std::fill_n(monomials.data(), monomials.outerStride(), 1.0);
    for (const auto& [base, column] : context_links_) {
      const double* from = &monomials(0, base);
      for (Index i = 0; i < n; ++i) to[i] = from[i] * given(i, column);
      to += monomials.outerStride();
    }
  }

  // out = intercept + coefficients . phi: (n, K), row-major.
  void evaluate(double intercept, double* out) {
    std::fill_n(out, rounds_ * arm_count_, intercept);
    add_product_transposed(weights_.matrix(arm_count_, bases()), contexts(),
                           Eigen::Map<Matrix>(out, arm_count_, rounds_));
  }

  Index base(Index feature) const { return base_[feature]; }
  Scratch::Block contexts() { return contexts_.matrix(rounds_, bases()); }   // (n, bases)
  Scratch::Block arms() { return arms_.matrix(arm_count_, length(base_)); }  // (K, features)

 private:
  Index bases() const { return 1 + length(context_links_); }  // The first is the constant.

  Index rounds_ = 0;
  Index arm_count_ = 0;
  std::vector<Index> base_;
  std::vector<std::pair<Index, Index>> context_links_;  // Each is an earlier base times a column.
  Scratch contexts_, arms_, weights_;
};

}  // namespace ivbandit::detail
