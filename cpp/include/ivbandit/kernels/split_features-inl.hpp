#pragma once

#include "ivbandit/kernels/split_features.hpp"
#include "ivbandit/linalg/products.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE bool SplitFeatures::set_arms(const Features& features, Index context_columns,
                                             MatrixView actions) {
  const MonomialFeatures* monomials = features.map().plain_monomials();
  if (monomials == nullptr) return false;
  arm_count_ = actions.rows();
  base_.resize(monomials->size());
  context_links_.clear();
  auto by_arm = arms();
  const bool splits = monomials->each_link([&](Index j, Index parent, Index column, double scale) {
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
  for (Index j = 0; j < features.unit().size() && splits; ++j) by_arm.col(j) *= features.unit()[j];
  return splits;
}

IVBANDIT_INLINE void SplitFeatures::set_coefficients(const VectorIn& coefficients) {
  const auto by_arm = arms();
  auto weights = weights_.matrix(arm_count_, bases());
  weights.setZero();
  for (Index j = 0; j < by_arm.cols(); ++j) {
    for (Index k = 0; k < arm_count_; ++k) weights(k, base_[j]) += coefficients[j] * by_arm(k, j);
  }
}

IVBANDIT_INLINE void SplitFeatures::set_contexts(MatrixView given, Index n) {
  rounds_ = n;
  auto monomials = contexts();
  double* to = std::fill_n(monomials.data(), monomials.outerStride(), 1.0);
  for (const auto& [base, column] : context_links_) {
    const double* from = &monomials(0, base);
    for (Index i = 0; i < n; ++i) to[i] = from[i] * given(i, column);
    to += monomials.outerStride();
  }
}

IVBANDIT_INLINE void SplitFeatures::evaluate(double intercept, double* out) {
  std::fill_n(out, rounds_ * arm_count_, intercept);
  add_product_transposed(weights_.matrix(arm_count_, bases()), contexts(),
                         Eigen::Map<Matrix>(out, arm_count_, rounds_));
}

}  // namespace ivbandit::detail
