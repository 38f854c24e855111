#pragma once

#include "ivbandit/data/roles.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Roles::Roles(const Layout& shape, Confounding confounding,
                             const std::optional<std::vector<Index>>& declared)
    : layout(shape) {
  const bool instrumented = layout.instrument > 0;
  confounded_arms = instrumented && confounding == Confounding::kArm;
  if (instrumented && declared) {
    exogenous = *declared;
  } else if (!instrumented || confounded_arms) {
    exogenous.resize(layout.context);
    std::iota(exogenous.begin(), exogenous.end(), Index{0});
  }
  confounded_context = !confounded_arms && length(exogenous) < layout.context;
}

IVBANDIT_INLINE void Roles::write_duals(const PlayedRound& round, Index arm, MatrixOut& out,
                                        Index row) const {
  const Span<double> instrument = round.instrument(arm);
  write_pair(instrument, {}, out, row);
  for (Index j = 0; j < length(exogenous); ++j) {
    out(row, instrument.size() + j) = round.context[exogenous[j]];
  }
}

}  // namespace ivbandit::detail
