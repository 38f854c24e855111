#pragma once

#include <utility>

#include "ivbandit/data/arm_records.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void ArmRecords::add_past(const RewardTally& all,
                                          const std::map<ArmKey, RewardSummary>& by_arm) {
  rewards_ += all.summary.count;
  for (const double value : all.values.first) values_.add(value);
  for (const auto& [key, more] : by_arm) {
    RewardSummary& own = arms_[key].rewards;
    squares_ -= own.squares;
    repeats_ += std::min(own.count, 1.0) + more.count - 1;
    own.merge(more);
    arms_[key].lifetime += more.count;
    squares_ += own.squares;
  }
}

IVBANDIT_INLINE void ArmRecords::age(double half_life) {
  const double factor = std::exp2(-static_cast<double>(std::exchange(unaged_, 0)) / half_life);
  if (factor == 1) return;
  rewards_ *= factor;
  repeats_ *= factor;
  squares_ *= factor;
  for (auto& [key, record] : arms_) record.rewards.discount(factor);
}

IVBANDIT_INLINE double ArmRecords::noise_ratio(const ArmRecord& record) const {
  constexpr double kPooledRewards = 3;
  if (two_valued() || !(variance() > 0)) return 1;
  const double degrees = std::max(record.rewards.count - 1, 0.0);
  return std::max(
      (record.rewards.squares / variance() + kPooledRewards) / (degrees + kPooledRewards), 1.0);
}

IVBANDIT_INLINE ArmRecord* ArmRecords::find_or_add(ArmKey key, Index most_arms) {
  if (const auto found = arms_.find(key); found != arms_.end()) return &found->second;
  if (is_keyed(key) && length(arms_) >= std::max(most_arms, kMostItems)) drop_idle_items();
  return is_named(key) || length(arms_) < most_arms ? &arms_[key] : nullptr;
}

IVBANDIT_INLINE void ArmRecords::drop_idle_items() {
  std::vector<std::pair<Index, ArmKey>> by_age;
  for (auto arm = arms_.lower_bound(kFirstKey); arm != arms_.end(); ++arm)
    by_age.emplace_back(arm->second.last, arm->first);
  std::sort(by_age.begin(), by_age.end());
  for (Index k = 0; k < length(by_age) / 2; ++k) arms_.erase(by_age[k].second);
}

IVBANDIT_INLINE void ArmRecords::count(ArmRecord* record, double reward) {
  rewards_ += 1;
  values_.add(reward);
  if (record == nullptr) return;
  RewardSummary& own = record->rewards;
  squares_ -= own.squares;
  repeats_ += std::min(own.count, 1.0);
  own.add(reward);
  squares_ += own.squares;
  record->lifetime += 1;
  if (reward < record->lowest) {
    record->lowest = reward;
    record->blanks = 0;
  }
  if (reward == record->lowest) record->blanks += 1;
  record->trial_rewards = std::max(record->trial_rewards - 1, 0.0);
}

}  // namespace ivbandit::detail
