#pragma once

#include <algorithm>

#include "ivbandit/base/hash.hpp"
#include "ivbandit/data/reward_trace.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void RewardTrace::add(double reward) {
  if (!advance(reward) || (length(least_) == kKept && stretch() >= least_.back())) return;
  least_.reserve(kKept + 1);
  least_.insert(std::lower_bound(least_.begin(), least_.end(), stretch()), stretch());
  least_.resize(std::min(length(least_), kKept));
}

IVBANDIT_INLINE void RewardTrace::merge(const RewardTrace& other) {
  least_.insert(least_.end(), other.least_.begin(), other.least_.end());
  std::sort(least_.begin(), least_.end());
  least_.resize(std::min(length(least_), kKept));
}

IVBANDIT_INLINE bool RewardTrace::recognises(Span<double> rewards) const {
  RewardTrace log;
  return std::any_of(rewards.begin(), rewards.end(), [&](double reward) {
    return log.advance(reward) && std::binary_search(least_.begin(), least_.end(), log.stretch());
  });
}

IVBANDIT_INLINE bool RewardTrace::advance(double reward) {
  constexpr Index kChanges = 32;  // At two bits a change, older ones have left the hash.
  constexpr double kLargest = std::numeric_limits<float>::max();
  // A file may have lost the last digits.
  const double rounded = static_cast<float>(std::clamp(reward, -kLargest, kLargest));
  ++repeats_;
  if (rounded == last_) return false;
  rolling_ = (rolling_ << 2U) + Hash().add(rounded).add(static_cast<double>(repeats_)).value();
  last_ = rounded;
  repeats_ = 0;
  return ++changes_ >= kChanges;
}

}  // namespace ivbandit::detail
