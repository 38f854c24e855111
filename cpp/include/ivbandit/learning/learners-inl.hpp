#pragma once

#include "ivbandit/learning/learners.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Learners::Learners(LearnerSettings settings, const Profile& profile)
    : settings_(std::move(settings)),
      profile_(profile),
      effects_(settings_, plan_for(settings_, profile).effects) {
  require(settings_.half_life >= 1, "half_life must be at least 1, got ", settings_.half_life);
  if (const auto plan = plan_for(settings_, profile).earnings) earnings_.emplace(settings_, *plan);
}

IVBANDIT_INLINE std::optional<Trust> Learners::trust() const {
  if (!profile_.has_log) return {};
  const std::optional<Trust>& fitted = effects_.posterior().trust;
  return effects_.plan().evidence == EvidenceKind::kRounds && settings_.uses_instruments()
             ? fitted.value_or(Trust())
             : fitted;
}

IVBANDIT_INLINE double Learners::overidentification_p_value(const Execution& execution) const {
  const auto* rounds = effects_.evidence<RoundEvidence>();
  return rounds == nullptr ? 1
                           : rounds->overidentification_p_value(effects_.posterior(), execution);
}

IVBANDIT_INLINE const char* Learners::broken_assumption(const Execution& execution) const {
  if (const auto& set = effects_.posterior().confidence_set; set && set->empty()) {
    return "the confidence set is empty: no function within norm_bound explains the rewards, so "
           "the kernel, the family or that bound is wrong, and the intervals do not hold";
  }
  if (overidentification_p_value(execution) >= kTuning.rejection_level) return nullptr;
  return "the over-identification test fails: the hidden variable seems to act differently on "
         "different arms, or the kernel is too simple, so predictions may be biased. If it is "
         "the former, give each arm its own instrument and use confounding='arm'";
}

IVBANDIT_INLINE void Learners::add(const RewardedRound& round, const Execution& execution) {
  if (round.taken != round.chosen && !profile_.has_declined_offers &&
      settings_.uses_instruments()) {
    Profile next = profile_;
    next.has_declined_offers = true;
    replan(next, execution);
  }
  if (earnings_) earnings_->prepare(execution);
  effects_.prepare(execution);
  effects_.add(round);
  if (earnings_) earnings_->add(round);
  ++rewards_;
  keep_up();
}

IVBANDIT_INLINE void Learners::start_over(Index since) {
  if (!profile_.has_log) {
    settings_.half_life = kInfinity;
    const Plan plan = plan_for(settings_, profile_);
    effects_ = Learner(settings_, plan.effects);
    if (earnings_) earnings_.emplace(settings_, plan.earnings.value());
    tested_at_ = 0;
  }
  adapt({true, since, settings_.half_life});
}

IVBANDIT_INLINE void Learners::adapt(const Adaptation& adaptation) {
  constexpr Index kMostChanges = 1000;
  settings_.half_life = adaptation.half_life;
  if (earnings_) earnings_->adapt(adaptation);
  effects_.adapt(adaptation);
  refitted_at_ = rewards_;
  if (!adaptation.has_changed) return;
  if (length(changes_) == kMostChanges) changes_.erase(changes_.begin());
  changes_.push_back(
      {std::max<Index>(rewards_ - adaptation.since, 0), rewards_, adaptation.half_life});
}

IVBANDIT_INLINE void Learners::keep_up() {
  if (const auto adaptation = (earnings_ ? *earnings_ : effects_).take_adaptation())
    adapt(*adaptation);
  if (changes_.empty()) return;
  const double wait = std::min(
      (kTuning.refit_growth - 1) * static_cast<double>(refitted_at_ - changes_.back().noticed),
      settings_.half_life / kTuning.refits_a_half_life);
  if (static_cast<double>(rewards_ - refitted_at_) > wait) refit({});
}

IVBANDIT_INLINE void Learners::add_log(const Log& log, const Execution& execution) {
  Learners next = *this;
  next.replan(profile_.with_log(log, settings_), execution);
  next.effects_.add_log(log, execution);
  if (next.earnings_ && next.earnings_->plan().reads_logs())
    next.earnings_->add_log(log, execution);
  *this = std::move(next);
}

IVBANDIT_INLINE void Learners::refit(const Execution& execution) {
  if (earnings_) earnings_->refit(execution);
  effects_.refit(execution);
  refitted_at_ = rewards_;
  const auto* rounds = effects_.evidence<RoundEvidence>();
  if (rounds == nullptr || earnings_ || settings_.target != Target::kReward) return;
  const Index rewards = rounds->live().rewards();
  if (rewards < std::max(2 * tested_at_, kTuning.rounds_to_warn)) return;
  Profile next = profile_;
  next.arms_differ = overidentification_p_value(execution) < kTuning.rejection_level;
  if (next.arms_differ) replan(next, execution);
  tested_at_ = rewards;
}

IVBANDIT_INLINE void Learners::replan(const Profile& profile, const Execution& execution) {
  const Plan plan = plan_for(settings_, profile);
  const auto serves = [](const Learner& learner, const LearnerPlan& wanted) {
    return learner.plan().evidence == wanted.evidence &&
           learner.plan().reads_logs() == wanted.reads_logs();
  };
  finish(execution);
  std::optional<Learner> effects;
  if (!serves(effects_, plan.effects))
    effects.emplace(settings_, plan.effects).inherit(effects_, execution);

  // Earnings go on from their own learner, or from the last one of f, or from the next one.
  std::optional<Learner> earnings;
  if (plan.earnings && !(earnings_ && serves(*earnings_, *plan.earnings))) {
    Learner& source = effects && !serves(effects_, *plan.earnings) ? *effects : effects_;
    if (serves(source, *plan.earnings)) {
      earnings = source;
    } else {
      earnings.emplace(settings_, *plan.earnings).inherit(source, execution);
    }
  }

  profile_ = profile;
  if (effects) effects_ = std::move(*effects);
  if (earnings || !plan.earnings) earnings_ = std::move(earnings);
  effects_.follow(plan.effects, {});
  if (earnings_) earnings_->follow(*plan.earnings, {});
}

}  // namespace ivbandit::detail
