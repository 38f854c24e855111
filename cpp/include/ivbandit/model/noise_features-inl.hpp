#pragma once

#include "ivbandit/kernels/default_kernel.hpp"
#include "ivbandit/model/noise_features.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE NoiseFeatures NoiseFeatures::choose(const Roles& roles, const History& history,
                                                    const std::optional<Kernel>& dual_kernel,
                                                    bool flexible, const Picks& used,
                                                    const NoiseFeatures* earlier) {
  // Of a table that has the instruments, and then these columns of the context.
  const auto used_of = [&](const std::vector<Index>& context) {
    Picks columns = Picks().run(0, used.empty() ? 0 : roles.layout.instrument);
    for (Index j = 0; j < length(context); ++j) {
      if (std::binary_search(used.begin(), used.end(), context[j]))
        columns.push_back(roles.layout.instrument + j);
    }
    return columns;
  };
  NoiseFeatures result = earlier != nullptr ? *earlier : NoiseFeatures{roles, nullptr, nullptr};
  if ((roles.confounded_context || roles.confounded_arms) && !(dual_kernel && earlier != nullptr)) {
    const RowMatrix points = history.offered_rows(
        0, kScaleRows, roles.dual_columns(), [&](auto&&... row) { roles.write_duals(row...); });
    result.duals =
        shared(dual_kernel ? kernel_features(*dual_kernel, points, kTuning.dual_rank)
                           : polynomial_features(points, used_of(roles.exogenous),
                                                 flexible ? kTuning.flexible_duals : kTuning.duals,
                                                 result.duals.get()));
  }
  if (roles.confounded_context) {
    result.controls = shared(polynomial_features(
        history.offered_rows(0, kScaleRows, roles.control_columns(), Roles::write_controls),
        used_of(Picks().run(0, roles.layout.context)), kSmallQuadratic, result.controls.get()));
  }
  return result;
}

}  // namespace ivbandit::detail
