// Notices that a lull has ended: a long run of equal rewards, as when a feed was silent.
//
// A model that has seen only one value expects no noise, so its errors cannot be standardised, and
// the arms that it then stops playing would keep that value for ever. This test needs no model. If
// an arm had L rewards in the lull, and k of its m rewards since then are above those, it compares
// two binomial rates with one:
//
//   l(k, m) - l(k, L + m),    where  l(k, n) = k log(k / n) + (n - k) log(1 - k / n)
//
// Lower rewards count only if the lull is all that there has been, since a policy that is always
// right also gets equal rewards.
#pragma once

#include <cmath>

#include "ivbandit/data/round_store.hpp"

namespace ivbandit::detail {

class LullWatch {
 public:
  // Returns the rewards since the end of a lull, once it is sure of that. Otherwise 0.
  // `earlier` rewards came before this one.
  Index add(const RewardedRound& round, ArmKey key, double earlier) {
    if (round.reward != run_value_) end_run(round.reward, earlier);
    const Index group = is_named(key) ? key % kGroups : 0;
    const bool counts = was_first_ ? round.reward != value_ : round.reward > value_;
    const bool has_ended = since_ < length_ && is_over(group, counts);
    // Arms that share a group may differ, so each is credited with its own part of the lull alone.
    const double arms = round.density > 0 ? kPartsOfInterval : static_cast<double>(round.arms());
    const double groups = is_named(key) ? static_cast<double>(kGroups) : 1.0;
    run_[group] += std::min(groups / arms, 1.0);
    ++run_length_;
    if (has_ended) length_ = 0;
    return has_ended ? static_cast<Index>(since_) : 0;
  }

 private:
  friend struct Stored<LullWatch>;

  static constexpr Index kGroups = 16;
  static constexpr double kPartsOfInterval = 32;
  static constexpr double kLeastLull = 32;  // Of one arm. A shorter one may be its contexts' doing.
  static constexpr double kLeastCount = 8;  // Fewer may be a burst.
  static constexpr double kBar = 16;        // Chance passes it once in tens of millions of tries.
  using Counts = Eigen::Array<double, kGroups, 1, Eigen::DontAlign>;

  // A lull is followed up for as long as it lasted, unless a longer one comes.
  void end_run(double next_value, double rewards) {
    if (run_length_ >= kLeastLull && (run_length_ > length_ || since_ >= length_)) {
      value_ = run_value_;
      length_ = run_length_;
      since_ = 0;
      was_first_ = run_length_ >= rewards;
      lull_ = run_;
      later_ = counted_ = Counts::Zero();
    }

    run_value_ = next_value;
    run_length_ = 0;
    run_.setZero();
  }

  bool is_over(Index group, bool counts) {
    ++since_;
    const double m = ++later_[group];
    const double k = counted_[group] += counts ? 1 : 0;
    if (!counts || k < kLeastCount || lull_[group] < kLeastLull) return false;
    const auto likelihood = [k](double n) {
      return k * std::log(k / n) + (n > k ? (n - k) * std::log1p(-k / n) : 0);
    };
    return likelihood(m) - likelihood(lull_[group] + m) > kBar;
  }

  // The present run of equal rewards.
  double run_value_ = 0, run_length_ = 0;

  Counts run_ = Counts::Zero();
  // The lull that is followed up, and each group's L, m and k.
  double value_ = 0, length_ = 0, since_ = 0;
  bool was_first_ = false;
  Counts lull_ = Counts::Zero(), later_ = Counts::Zero(), counted_ = Counts::Zero();
};

}  // namespace ivbandit::detail
