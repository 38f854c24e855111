#pragma once

#include "ivbandit/data/reward_summary.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void RewardSummary::add(double reward, double weight) {
  const double gap = reward - mean;
  count += weight;
  mean += gap / (count / weight);
  squares += weight * gap * (reward - mean);
}

IVBANDIT_INLINE void RewardSigns::add(double reward, double weight) {
  if (success == 0) success = reward;
  count += weight;
  negative += reward < 0 ? weight : 0;
  others += reward != 0 && reward != success ? weight : 0;
  sum += weight * reward;
}

IVBANDIT_INLINE void RewardSigns::merge(const RewardSigns& other, double sign) {
  if (success == 0) success = other.success;
  count += sign * other.count;
  negative += sign * other.negative;
  others += sign * (other.others + (other.success != 0 && other.success != success ? 1 : 0));
  sum += sign * other.sum;
}

IVBANDIT_INLINE void RewardTally::add(double reward, double weight) {
  summary.add(reward, weight);
  range.extend(reward);
  values.add(reward);
  signs.add(reward);
}

IVBANDIT_INLINE void RewardTally::merge(const RewardTally& other) {
  summary.merge(other.summary);
  range = {std::min(range.low, other.range.low), std::max(range.high, other.range.high)};
  for (const double value : other.values.first) values.add(value);
  signs.merge(other.signs);
}

}  // namespace ivbandit::detail
