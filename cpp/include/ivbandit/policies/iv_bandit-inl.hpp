#pragma once

#include <utility>

#include "ivbandit/policies/iv_bandit.hpp"

namespace ivbandit {

IVBANDIT_INLINE IVBandit::IVBandit(IVBanditOptions options)
    : PolicyOf(tidied(std::move(options))) {}

IVBANDIT_INLINE std::optional<double> IVBandit::log_trust() const {
  const std::optional<detail::Trust> found = trust();
  return found ? std::optional(found->share) : std::nullopt;
}

IVBANDIT_INLINE detail::Recipe IVBandit::recipe(const IVBanditOptions& options) {
  const detail::ConfoundingSettings evidence{true, options.confounding, options.exogenous,
                                             options.dual_kernel};
  const detail::LearnerSettings kernel_model{options.kernel, options.rank, options.half_life,
                                             evidence};
  detail::ArmSettings arm_model{{}, options.rank, options.half_life};
  if (options.family) {
    arm_model.response = detail::Response::of(detail::link_of(*options.family));
    if (options.default_reward) Family(*options.family).require_support(*options.default_reward);
  }
  const bool may_link = options.family ? options.family != FamilyKind::kGaussian : !options.kernel;
  const Target target =
      options.target.value_or(evidence.by_arm() ? Target::kStructural : Target::kReward);
  return {detail::GuardedLearner({detail::checked_for_refits(kernel_model), arm_model,
                                  !options.kernel, target, may_link, options.family}),
          detail::Plausibility(), detail::refit_schedule(options.half_life), detail::SoftOptimism(),
          detail::LeastShortfall()};
}

IVBANDIT_INLINE IVBanditOptions IVBandit::tidied(IVBanditOptions options) {
  if (auto& columns = options.exogenous) {
    std::sort(columns->begin(), columns->end());
    columns->erase(std::unique(columns->begin(), columns->end()), columns->end());
  }
  return options;
}

}  // namespace ivbandit
