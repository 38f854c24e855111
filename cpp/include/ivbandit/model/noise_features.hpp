// Features of what the instruments and the context reveal of the hidden noise.
#pragma once

#include <optional>

#include "ivbandit/data/history.hpp"
#include "ivbandit/data/roles.hpp"
#include "ivbandit/kernels/features.hpp"
#include "ivbandit/linalg/scratch.hpp"

namespace ivbandit::detail {

struct NoiseFeatures {
  Roles roles;
  FeaturesPtr controls;  // h(z, c), the control function. Null unless the context is confounded.
  FeaturesPtr duals;     // psi(z, exogenous context). Null unless something is.

  // Their scales come from the rounds in the history. A flexible f needs more dual features. They
  // read the columns of the context that are among those `used` of [context, action], and extend
  // any `earlier` features.
  static NoiseFeatures choose(const Roles& roles, const History& history,
                              const std::optional<Kernel>& dual_kernel, bool flexible,
                              const Picks& used = {}, const NoiseFeatures* earlier = nullptr);

  // Writes h, and psi if `out` has room, for n rounds at their chosen arms. round_at(i) gives each.
  template <typename RoundAt>
  void write(const RoundAt& round_at, MatrixOut out, Scratch& scratch) const {
    const Index n = out.rows();
    const Index control_count = size_of(controls);
    if (control_count > 0) {
      MatrixOut points = scratch.matrix(n, roles.control_columns());
      for (Index i = 0; i < n; ++i)
        Roles::write_controls(round_at(i), round_at(i).chosen, points, i);
      controls->transform(points, out.leftCols(control_count));
    }
    if (out.cols() > control_count) {
      MatrixOut points = scratch.matrix(n, roles.dual_columns());
      for (Index i = 0; i < n; ++i) roles.write_duals(round_at(i), round_at(i).chosen, points, i);
      duals->transform(points, out.rightCols(duals->size()));
    }
  }
};

}  // namespace ivbandit::detail
