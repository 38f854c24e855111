// Tells a handler when the data contradict an assumption of a policy. It tells of each kind once.
#pragma once

#include <functional>
#include <string>
#include <utility>

#include "ivbandit/learning/guarded_learner.hpp"

namespace ivbandit {

using WarningHandler = std::function<void(const std::string&)>;

namespace detail {

class AssumptionWatch {
 public:
  void set_handler(WarningHandler handler, Index rewards) {
    warn_ = std::move(handler);
    next_test_ = std::max(kTuning.rounds_to_warn, rewards + 1);
  }

  // At the end of an epoch. Either learner is null for a policy that has none of that kind.
  void review(const Learner* kernel_model, const GuardedLearner* guarded, Index rewards,
              const Execution& execution);

 private:
  void test_model(const Learner& model, Index rewards, const Execution& execution);
  void review_rewards(const GuardedLearner& learner);
  void review_log(const GuardedLearner& learner, Index rewards);

  WarningHandler warn_;
  Index next_test_ = 0;
  bool told_of_wild_reward_ = false;
  bool told_of_log_ = false;
};

}  // namespace detail
}  // namespace ivbandit
