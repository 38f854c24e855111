#pragma once

#include "ivbandit/kernels/default_kernel.hpp"
#include "ivbandit/model/noise_features.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE NoiseFeatures NoiseFeatures::choose(const Roles& roles, const History& history,
                                                    const std::optional<Kernel>& dual_kernel,
                                                    bool flexible) {
  // Dual features cost time in every round, and many of them bring the bias back.
  constexpr Index kDualRank = 128;
  constexpr PolynomialBudget kDuals{3, 40};
  constexpr PolynomialBudget kFlexibleDuals{5, 40};
  NoiseFeatures result{roles, nullptr, nullptr};
  if (roles.confounded_context || roles.confounded_arms) {
    const RowMatrix points = history.offered_rows(
        0, kScaleRows, roles.dual_columns(), [&](auto&&... row) { roles.write_duals(row...); });
    result.duals =
        shared(dual_kernel ? kernel_features(*dual_kernel, points, kDualRank)
                           : polynomial_features(points, flexible ? kFlexibleDuals : kDuals));
  }
  if (roles.confounded_context) {
    result.controls = shared(polynomial_features(
        history.offered_rows(0, kScaleRows, roles.control_columns(), Roles::write_controls),
        kSmallQuadratic));
  }
  return result;
}

}  // namespace ivbandit::detail
