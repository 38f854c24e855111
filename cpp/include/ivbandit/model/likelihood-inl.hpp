#pragma once

#include "ivbandit/linalg/products.hpp"
#include "ivbandit/model/likelihood.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Vector Likelihood::scores(const Vector& theta) const {
  return product(features, theta).array() + offset;
}

IVBANDIT_INLINE double Likelihood::loss_of_scores(const Vector& z) const {
  return by_row(z, [](auto rules, auto... row) { return rules.loss(row...); }).sum();
}

IVBANDIT_INLINE Vector Likelihood::downhill(const Vector& z) const {
  const auto residual = [](auto rules, auto... row) { return rules.residual(row...); };
  return inner_products(features, by_row(z, residual));
}

IVBANDIT_INLINE void Likelihood::add_curvature(const Vector& z, MatrixOut V,
                                               const Execution& execution) const {
  add_lower_products(weights(z).cwiseSqrt().asDiagonal() * features, V, execution);
}

IVBANDIT_INLINE Vector Likelihood::weights(const Vector& z) const {
  return by_row(z, [](auto rules, auto... row) { return rules.weight(row...); });
}

}  // namespace ivbandit::detail
