#pragma once

#include "ivbandit/evidence/control/treatment_residuals.hpp"
#include "ivbandit/evidence/rows/tensor_choice.hpp"
#include "ivbandit/learning/plan.hpp"
#include "ivbandit/model/tensor_tuning.hpp"

namespace ivbandit::detail {

inline bool suits_rows(const Log& log, const ConfoundingSettings& given) {
  if (given.exogenous && length(*given.exogenous) < log.contexts.cols()) return false;
  if (log.actions_taken.cols() == 1 && !given.by_arm() && !given.dual_kernel &&
      is_continuous(log.actions_taken, 0))
    return true;
  return shows_many_levels(RowMatrix(spread_sample(log.contexts, kTensorTuning.sample_rows)));
}

IVBANDIT_INLINE Profile Profile::with_round(const Layout& shown) const {
  Profile next = *this;
  next.layout = shown;
  next.live = true;
  return next;
}

IVBANDIT_INLINE Profile Profile::with_log(const Log& log, const LearnerSettings& settings) const {
  Profile next = *this;
  const Layout logged = Layout::of(log);
  if (!live) next.layout = {logged.context, logged.action, 0, false, false, logged.has_records};
  next.has_log = true;
  next.has_logged_doses = has_logged_doses || logged.dose;
  if (logged.instrument == 0 || !settings.uses_instruments() || has_confounded_log) return next;
  next.has_confounded_log = true;
  next.needs_kernel =
      needs_kernel || !settings.prefers_tensor || !suits_rows(log, *settings.confounding());
  return next;
}

IVBANDIT_INLINE Plan plan_for(const LearnerSettings& settings, const Profile& profile) {
  const ConfoundingSettings* confounding = settings.confounding();
  const Roles roles = confounding != nullptr ? confounding->roles_for(profile.layout) : Roles();
  const bool instrumented = roles.confounded_context || roles.confounded_arms;

  LearnerPlan rows{EvidenceKind::kRows,
                   {{profile.layout, instrumented},
                    settings.uses_instruments() ? Regressor::kChosen : Regressor::kTaken,
                    profile.live}};
  if (rows.reads_logs() && profile.has_logged_doses) rows.inputs.layout.layout.dose = true;
  const bool rows_read_all =
      settings.prefers_tensor && !profile.needs_kernel && (rows.reads_logs() || !profile.has_log);
  if (rows_read_all && !instrumented && !profile.has_declined_offers) {
    rows.watches = settings.notices_change;
    return {rows, {}};
  }

  LearnerPlan kernel{confounding != nullptr ? EvidenceKind::kRounds : EvidenceKind::kPoints,
                     {{profile.layout}, Regressor::kTaken, profile.live}};
  Plan plan{kernel, {}};
  plan.effects.watches = settings.notices_change;
  if (settings.target != Target::kReward) return plan;
  if (rows_read_all || roles.confounded_arms || profile.arms_differ) {
    plan.earnings = rows;
  } else if (profile.has_declined_offers) {
    kernel.inputs.regressor = Regressor::kChosen;
    plan.earnings = kernel;
  }
  if (plan.earnings) std::swap(plan.earnings->watches, plan.effects.watches);
  return plan;
}

}  // namespace ivbandit::detail
