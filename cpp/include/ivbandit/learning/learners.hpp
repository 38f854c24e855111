// The one or two learners that a policy's plan asks for. When new facts change the plan, a new
// learner takes over what the old ones were told.
#pragma once

#include <optional>

#include "ivbandit/learning/learner.hpp"

namespace ivbandit {

// A change in how rewards answer to rounds. Its times are counts of live rewards.
struct Change {
  Index began = 0;  // An estimate.
  Index noticed = 0;
  double half_life = kInfinity;  // That which the policy went on with. A finite one means drift.
};

}  // namespace ivbandit

namespace ivbandit::detail {

class Learners {
 public:
  explicit Learners(LearnerSettings settings, const Profile& profile = {});

  const LearnerSettings& settings() const { return settings_; }
  const Profile& profile() const { return profile_; }
  const Learner& effects() const { return effects_; }
  const Learner& earnings() const { return earnings_ ? *earnings_ : effects_; }

  // In a log that live rewards can overrule. Empty if there is none.
  std::optional<Trust> trust() const;

  // The latest ones, oldest first.
  const std::vector<Change>& changes() const { return changes_; }

  // 1 where the test does not apply.
  double overidentification_p_value(const Execution& execution) const;

  // Says which assumption the data contradict. Null if there is none.
  const char* broken_assumption(const Execution& execution) const;

  void offer(const Rounds& round) { effects_.offer(round); }
  void start(const Layout& layout) { replan(profile_.with_round(layout), {}); }

  // If it is stopped, neither learner has counted the reward.
  void add(const RewardedRound& round, const Execution& execution);

  // It changes nothing if it throws.
  void add_log(const Log& log, const Execution& execution);

  void read_share(const Log& log, LogShare& share, const Execution& execution) const {
    require(!profile_.live, "the policy has had live rounds");
    effects_.read_share(log, share, execution);
  }
  void add_share(const LogShare& share, const Execution& execution) {
    effects_.add_share(share, execution);
  }

  void refit(const Execution& execution);
  void finish(const Execution& execution) {
    if (earnings_) earnings_->finish(execution);
    effects_.finish(execution);
  }

  // As it was before its first reward. There must be no log.
  void forget() { *this = Learners(settings_, Profile().with_round(profile_.layout)); }

  // A lull ended so many rewards ago. All is learnt anew, unless there is a log to keep.
  void start_over(Index since);

 private:
  friend struct Stored<Learners>;

  // Acts on what the watch has found, and refits as often as a young or forgetful model needs.
  void keep_up();
  void adapt(const Adaptation& adaptation);
  // If it is stopped, the old plan stays.
  void replan(const Profile& profile, const Execution& execution);

  LearnerSettings settings_;
  Profile profile_;
  Learner effects_;
  std::optional<Learner> earnings_;
  std::vector<Change> changes_;
  Index rewards_ = 0;      // Live ones,
  Index refitted_at_ = 0;  // and those that there were at the last refit.
  Index tested_at_ = 0;    // The rewards when the arms were last tested for being alike.
};

}  // namespace ivbandit::detail
