// Tells a handler when the data contradict an assumption of a policy. It tells of each kind once.
#pragma once

#include <functional>
#include <string>
#include <utility>

#include "ivbandit/learning/guarded_learners.hpp"

namespace ivbandit {

using WarningHandler = std::function<void(const std::string&)>;

namespace detail {

class AssumptionWatch {
 public:
  void set_handler(WarningHandler handler, Index rewards) {
    warn_ = std::move(handler);
    next_test_ = std::max(kTuning.rounds_to_warn, rewards + 1);
  }

  // At the end of an epoch.
  void review(const GuardedLearners& guarded, Index rewards, const Execution& execution);

 private:
  void test_model(const Learners& learners, Index rewards, const Execution& execution);
  void review_rewards(const GuardedLearners& guarded);
  void review_log(const Learners& learners, Index rewards);

  WarningHandler warn_;
  Index next_test_ = 0;
  bool told_of_wild_reward_ = false;
  bool told_of_log_ = false;
};

}  // namespace detail
}  // namespace ivbandit
