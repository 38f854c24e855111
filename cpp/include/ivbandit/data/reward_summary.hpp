// The weight, mean and spread of some rewards, by Welford's rule.
#pragma once

#include <algorithm>
#include <vector>

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

struct RewardSummary {
  double count = 0;
  double mean = 0;
  double squares = 0;  // Around the mean.

  void add(double reward, double weight = 1);

  void merge(const RewardSummary& other) {
    if (other.count == 0) return;
    squares += other.squares;
    add(other.mean, other.count);
  }

  void discount(double factor) {
    count *= factor;
    squares *= factor;
  }

  // Until two rewards differ, any positive number will do.
  double deviation() const {
    return squares > 0 ? std::sqrt(squares / (count - 1)) : std::max(std::abs(mean), 1.0);
  }
};

struct RewardRange {
  double low = kInfinity;
  double high = -kInfinity;

  void extend(double reward) {
    low = std::min(low, reward);
    high = std::max(high, reward);
  }
};

// Tells rewards that take just two values, such as clicks, from others.
struct DistinctValues {
  std::vector<double> first;  // Up to three.

  void add(double reward) {
    if (at_most_two() && std::find(first.begin(), first.end(), reward) == first.end())
      first.push_back(reward);
  }
  bool at_most_two() const { return first.size() <= 2; }
};

// What kind of numbers some rewards are.
struct RewardSigns {
  double count = 0;
  double negative = 0;
  double sum = 0;
  double success = 0;  // The first reward that was not 0,
  double others = 0;   // and how many were neither that nor 0.

  void add(double reward, double weight = 1);

  // With a sign of -1, it takes the others out again.
  void merge(const RewardSigns& other, double sign = 1);

  // Whether each is all or nothing, as a purchase is.
  bool are_successes() const { return others == 0 && negative == 0; }
  // Whether they look like amounts of something, whose mean is never negative.
  bool are_amounts() const {
    constexpr double kStrayShare = 1.0 / 3;  // Rewards around 0 are negative half of the time.
    return negative <= kStrayShare * count && sum >= 0;
  }
};

// All of the above, of the same rewards.
struct RewardTally {
  RewardSummary summary;
  RewardRange range;
  DistinctValues values;
  RewardSigns signs;

  void add(double reward, double weight = 1);
  void merge(const RewardTally& other);
};

// Rewards are as good as equal if their deviation is rounding, or if its square would underflow.
inline bool rewards_differ(double mean, double deviation) {
  constexpr double kRounding = 1e-14;
  constexpr double kTiny = 1e-140;
  return deviation > std::max(kRounding * std::abs(mean), kTiny);
}

// A reward that has faded to this weight is dropped, which keeps a short half-life cheap.
inline constexpr double kForgottenWeight = 0x1p-12;

}  // namespace ivbandit::detail
