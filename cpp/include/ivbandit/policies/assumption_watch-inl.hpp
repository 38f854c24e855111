#pragma once

#include <optional>

#include "ivbandit/policies/assumption_watch.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void AssumptionWatch::review(const Learner* kernel_model,
                                             const GuardedLearner* guarded, Index rewards,
                                             const Execution& execution) {
  if (warn_ && kernel_model != nullptr && rewards >= next_test_)
    test_model(*kernel_model, rewards, execution);
  if (warn_ && guarded != nullptr && !told_of_wild_reward_) review_rewards(*guarded);
  if (warn_ && guarded != nullptr && !told_of_log_) review_log(*guarded, rewards);
}

IVBANDIT_INLINE void AssumptionWatch::test_model(const Learner& model, Index rewards,
                                                 const Execution& execution) {
  next_test_ = 2 * rewards;
  const char* warning = model.broken_assumption(execution);
  if (warning == nullptr) return;
  next_test_ = limits::kRounds;
  warn_(warning);
}

IVBANDIT_INLINE void AssumptionWatch::review_rewards(const GuardedLearner& learner) {
  told_of_wild_reward_ = learner.met_wild_reward();
  if (!told_of_wild_reward_) return;
  warn_(
      "a reward lay more than ten times the range of all others beyond them, and may be a "
      "mistake. A live one is set aside until two more like it arrive, and one in a log is "
      "clipped to that range");
}

IVBANDIT_INLINE void AssumptionWatch::review_log(const GuardedLearner& learner, Index rewards) {
  constexpr Index kLeastRewards = 50;  // Fewer may show too little of their own noise.
  const std::optional<Trust> found = learner.trust();
  told_of_log_ = found && found->collapsed() && rewards >= kLeastRewards;
  if (!told_of_log_) return;
  warn_(
      "live rewards contradict the log that the policy started from: its instrument is invalid, "
      "or the market has changed. The policy now relies on its own randomised choices instead");
}

}  // namespace ivbandit::detail
