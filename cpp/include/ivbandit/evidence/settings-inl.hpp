#pragma once

#include "ivbandit/evidence/settings.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Needs LearnerSettings::needs() const {
  // The default dual features have up to five factors, and their squares are summed.
  constexpr double kLargestInstrument = 1e30;
  Needs result{{largest_input(kernel)}, false, prefers_tensor};
  if (confounding() == nullptr) return result;
  result.largest.instrument =
      std::min(largest_input(confounding()->dual_kernel), kLargestInstrument);
  result.instruments_by_arm = confounding()->by_arm();
  return result;
}

IVBANDIT_INLINE void LearnerSettings::check_inputs(const Layout& layout) const {
  if (kernel) kernel->check(layout.inputs());
  if (confounding() == nullptr) return;
  for (const Index column : confounding()->exogenous.value_or(std::vector<Index>())) {
    require(column >= 0 && column < layout.context, "exogenous names column ", column,
            " but the context has ", layout.context, " columns, numbered from 0");
  }
}

IVBANDIT_INLINE void LearnerSettings::check_instruments(const Layout& layout, Index arms) const {
  if (!uses_instruments() || layout.instrument == 0) return;
  const ConfoundingSettings& given = *confounding();
  require(arms == 1 || layout.instruments_by_arm == given.by_arm(),
          given.by_arm() ? "with confounded arms, each arm needs its own row of instruments"
                         : "got an instrument for each arm, which needs confounding set to arm");
  if (given.dual_kernel) given.dual_kernel->check(given.roles_for(layout).dual_columns());
}

IVBANDIT_INLINE void LearnerSettings::check_reward(double reward) const {
  if (family) family->require_support(reward);
}

}  // namespace ivbandit::detail
