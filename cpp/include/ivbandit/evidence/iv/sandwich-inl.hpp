#pragma once

#include "ivbandit/evidence/iv/sandwich.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE ErrorModel sandwich(const FirstStageView& view, const Vector& beta, double level,
                                    const Sensitivity& sensitivity) {
  const Index D = beta.size();
  const double n = view.sums().weight();
  Matrix covariance = zeros(1 + D, 1 + D);
  Vector own_sum = Vector::Zero(1 + D);
  double own_weight = 0;
  double squared_errors = 0;
  view.each_block([&](const FirstStageView::Block& block) {
    const auto phi_and_y = block.centred.rightCols(D + 1);
    const Vector errors = (phi_and_y.col(D) - product(phi_and_y.leftCols(D), beta)).array() +
                          (view.mean().tail<1>()[0] - level);
    Matrix influence = zeros(errors.size(), 1 + D);
    add_product_transposed(block.q, sensitivity.by_moments, influence);
    if (sensitivity.by_own.size() > 0) {
      Matrix own = zeros(errors.size(), 1 + D);
      add_product_transposed(block.left.rightCols(D + 1).leftCols(D), sensitivity.by_own, own);
      own = block.own_share.asDiagonal() * own;
      influence -= own;
      own_sum += inner_products(own, block.weights.cwiseProduct(errors)) / n;
      own_weight += block.weights.dot(block.own_share);
    }
    influence = (errors / n).asDiagonal() * influence;
    if (sensitivity.by_leftovers.size() > 0) {
      const auto left = block.left.leftCols(sensitivity.leftover_slopes.size());
      const Vector misfit = block.left.rightCols<1>() - product(left, sensitivity.leftover_slopes);
      add_product_transposed(misfit.asDiagonal() * left, sensitivity.by_leftovers, influence);
    }
    add_lower_products(block.weights.cwiseSqrt().asDiagonal() * influence, covariance);
    squared_errors += block.weights.dot(errors.cwiseAbs2());
  });
  mirror_lower(covariance);
  // With many dual features, pairs of rows add a variance of their own (Bekker's term).
  if (own_weight > 0) add_outer(own_sum, own_sum, covariance, 1 / own_weight);
  const double spare = std::max(n - sensitivity.degrees_of_freedom, 1.0);
  const double prior_scale = sensitivity.prior_by_noise ? squared_errors / spare : 1;
  return {view.sums().primal(), view.mean().tail(D + 1).head(D),
          covariance * (n / spare) + prior_scale * sensitivity.prior_part,
          prior_scale * sensitivity.per_residual};
}

}  // namespace ivbandit::detail
