// Each arm's rewards, with no model in between. They let an explorer doubt the model.
#pragma once

#include <map>

#include "ivbandit/data/menu.hpp"
#include "ivbandit/data/reward_summary.hpp"

namespace ivbandit::detail {

struct ArmRecord {
  RewardSummary rewards;
  // How many more rewards it is owed, because one of its rewards was too wild to believe yet.
  double trial_rewards = 0;
  // Whatever has been forgotten: the number of its rewards, the lowest, and how many were that.
  double lifetime = 0;
  double lowest = kInfinity;
  double blanks = 0;
  Index last = 0;  // The live rewards of all arms, at its latest.
};

class ArmRecords {
 public:
  // So many rewards came before the records were kept.
  explicit ArmRecords(Index unrecorded = 0)
      : rewards_(static_cast<double>(unrecorded)), partial_(unrecorded > 0) {}

  void add(ArmKey key, double reward, Index most_arms = kMostArms) {
    ++unaged_;
    ArmRecord* record = find_or_add(key, most_arms);
    if (record != nullptr) record->last = ++clock_;
    count(record, reward);
  }

  // For a row of a log. Unless its arm is named, it may never be offered, and gets no record.
  void add_past(ArmKey key, double reward) {
    count(is_named(key) ? find_or_add(key, kMostArms) : nullptr, reward);
  }

  // For many rows of a log, of which these went to numbered arms.
  void add_past(const RewardTally& all, const std::map<ArmKey, RewardSummary>& by_arm);

  void put_on_trial(ArmKey key) {
    // They would show a jackpot again that comes one time in fifty, 99 times in 100.
    constexpr double kTrialRewards = 230;
    arms_[key].trial_rewards = kTrialRewards;
  }

  void end_trials() {
    for (auto& [key, record] : arms_) record.trial_rewards = 0;
  }

  // Discounts the rewards for the time since the last call.
  void age(double half_life);

  const ArmRecord* find(ArmKey key) const {
    const auto found = arms_.find(key);
    return found == arms_.end() ? nullptr : &found->second;
  }

  Index arms() const { return length(arms_); }
  double rewards() const { return rewards_; }
  // Whether an arm may have had many rewards that its record does not show.
  bool partial() const { return partial_; }
  bool two_valued() const { return values_.at_most_two(); }
  // Whether the same few arms come again and again, so that one without a record is news.
  bool arms_recur() const { return !partial_ && repeats_ > 0 && length(arms_) < kMostArms; }
  // Of a reward around its arm's mean, pooled over the arms.
  double variance() const { return repeats_ > 0 ? std::max(squares_, 0.0) / repeats_ : 0; }

  // An arm's variance over the pooled one, if it is the larger. It takes a few rewards to tell.
  double noise_ratio(const ArmRecord& record) const;

 private:
  friend struct Stored<ArmRecords>;

  static constexpr Index kMostArms = 256;  // Beyond these, only named arms get a record.
  static constexpr Index kMostItems = 2048;

  void count(ArmRecord* record, double reward);

  ArmRecord* find_or_add(ArmKey key, Index most_arms);
  // The half of the items that have had no reward for longest.
  void drop_idle_items();

  std::map<ArmKey, ArmRecord> arms_;
  DistinctValues values_;
  double rewards_;
  bool partial_;
  double repeats_ = 0;  // The rewards of arms that had one already,
  double squares_ = 0;  // and the squares of all around their arms' means.
  Index unaged_ = 0;
  Index clock_ = 0;
};

}  // namespace ivbandit::detail
