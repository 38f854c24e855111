#pragma once

#include <optional>

#include "ivbandit/model/tuning.hpp"
#include "ivbandit/policies/assumption_watch.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void AssumptionWatch::review(const GuardedLearners& guarded, Index rewards,
                                             const Execution& execution) {
  if (!warn_) return;
  if (rewards >= next_test_) test_model(guarded.learners(), rewards, execution);
  if (!told_of_wild_reward_) review_rewards(guarded);
  if (!told_of_log_) review_log(guarded.learners(), rewards);
}

IVBANDIT_INLINE void AssumptionWatch::test_model(const Learners& learners, Index rewards,
                                                 const Execution& execution) {
  next_test_ = 2 * rewards;
  const char* warning = learners.broken_assumption(execution);
  if (warning == nullptr) return;
  next_test_ = limits::kRounds;
  warn_(warning);
}

IVBANDIT_INLINE void AssumptionWatch::review_rewards(const GuardedLearners& guarded) {
  told_of_wild_reward_ = guarded.met_wild_reward();
  if (!told_of_wild_reward_) return;
  warn_(
      "a reward lay more than ten times the range of all others beyond them, and may be a "
      "mistake. A live one is set aside until two more like it arrive, and one in a log is "
      "clipped to that range");
}

IVBANDIT_INLINE void AssumptionWatch::review_log(const Learners& learners, Index rewards) {
  const std::optional<Trust> found = learners.trust();
  told_of_log_ = found && found->collapsed() && rewards >= kTuning.rewards_to_doubt_log;
  if (!told_of_log_) return;
  warn_(
      "live rewards contradict the log that the policy started from: its instrument is invalid, "
      "or the market has changed. The policy now relies on its own randomised choices instead");
}

}  // namespace ivbandit::detail
