#pragma once

#include <utility>

#include "ivbandit/policies/iv_bandit.hpp"

namespace ivbandit {

IVBANDIT_INLINE IVBandit::IVBandit(IVBanditOptions options)
    : PolicyOf(tidied(std::move(options))) {}

IVBANDIT_INLINE std::optional<double> IVBandit::log_trust() const {
  const std::optional<detail::Trust> found = learners()->trust();
  return found ? std::optional(found->share) : std::nullopt;
}

IVBANDIT_INLINE detail::Recipe IVBandit::recipe(const IVBanditOptions& options) {
  const bool may_link = options.family ? options.family != FamilyKind::kGaussian : !options.kernel;
  const detail::ConfoundingSettings confounding{true, options.confounding, options.exogenous,
                                                options.dual_kernel, may_link};
  detail::LearnerSettings settings{options.kernel, options.rank, options.half_life, confounding,
                                   !options.kernel};
  if (options.family) {
    settings.family = Family(*options.family);
    settings.response = detail::Response::of(detail::link_of(*options.family));
  }
  if (options.default_reward) settings.check_reward(*options.default_reward);
  settings.target =
      options.target.value_or(confounding.by_arm() ? Target::kStructural : Target::kReward);
  settings.guarded = true;
  settings.notices_change = options.notices_change && options.half_life == kInfinity;
  return {detail::refitting(std::move(settings)),
          {detail::Plausibility(), detail::SoftOptimism(), detail::LeastShortfall()},
          detail::refit_schedule(options.half_life)};
}

IVBANDIT_INLINE IVBanditOptions IVBandit::tidied(IVBanditOptions options) {
  if (auto& columns = options.exogenous) {
    std::sort(columns->begin(), columns->end());
    columns->erase(std::unique(columns->begin(), columns->end()), columns->end());
  }
  return options;
}

}  // namespace ivbandit
