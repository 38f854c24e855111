// Polynomial features of many contexts and the same K arms, as a product of the two:
//
//   phi_j([c_i, a_k]) = contexts(i, base(j)) arms(k, j)
//
// Far fewer monomials of the context exist than features, and they are made once for all arms.
#pragma once

#include <vector>

#include "ivbandit/kernels/feature_map.hpp"

namespace ivbandit::detail {

// It holds working memory only.
class SplitFeatures {
 public:
  // contexts: (n, dc).  actions: (K, da).  Returns false for a map that does not split.
  bool write(const FeatureMap& map, MatrixView contexts, Index n, MatrixView actions) {
    const MonomialFeatures* monomials = map.plain_monomials();
    if (monomials == nullptr) return false;
    const Index dc = contexts.cols();
    rounds_ = n;
    arm_count_ = actions.rows();
    bases_ = 1;  // The first is the constant.
    base_.resize(monomials->size());
    auto inputs = inputs_.matrix(n, dc);
    if (dc > 0) inputs = contexts.matrix();
    auto by_context = contexts_.matrix(n, 1 + monomials->size());
    auto by_arm = arms();
    by_context.col(0).setOnes();
    return monomials->each_link([&](Index j, Index parent, Index column, double scale) {
      const Index from = parent < 0 ? 0 : base_[parent];
      const bool of_context = column >= 0 && column < dc;
      base_[j] = of_context ? bases_++ : from;
      if (of_context)
        by_context.col(base_[j]) = by_context.col(from).cwiseProduct(inputs.col(column));
      for (Index k = 0; k < arm_count_; ++k) {
        by_arm(k, j) = scale * (parent < 0 ? 1 : by_arm(k, parent)) *
                       (column < dc ? 1 : actions(k, column - dc));
      }
    });
  }

  Index base(Index feature) const { return base_[feature]; }
  Scratch::Block contexts() { return contexts_.matrix(rounds_, bases_); }    // (n, bases)
  Scratch::Block arms() { return arms_.matrix(arm_count_, length(base_)); }  // (K, features)

  // out = intercept + coefficients . phi: (n, K), row-major.
  void evaluate(const VectorIn& coefficients, double intercept, double* out) {
    const auto by_arm = arms();
    auto weights = weights_.matrix(arm_count_, bases_);
    weights.setZero();
    for (Index j = 0; j < by_arm.cols(); ++j) {
      for (Index k = 0; k < arm_count_; ++k) weights(k, base_[j]) += coefficients[j] * by_arm(k, j);
    }
    Eigen::Map<Matrix> values(out, arm_count_, rounds_);
    values.setConstant(intercept);
    add_product_transposed(weights, contexts(), values);
  }

 private:
  Index rounds_ = 0;
  Index arm_count_ = 0;
  Index bases_ = 0;
  std::vector<Index> base_;
  Scratch inputs_, contexts_, arms_, weights_;
};

}  // namespace ivbandit::detail
