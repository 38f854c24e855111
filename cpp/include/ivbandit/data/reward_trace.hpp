// A few hashes by which a log can be recognised as one that a policy learnt from.
#pragma once

#include <algorithm>
#include <vector>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/base/hash.hpp"

namespace ivbandit::detail {

// Single rewards recur by chance, but a stretch of them in order does not. Each change of reward
// ends a stretch of the last 32 changes, and the least of those stretches' hashes are kept.
class RewardTrace {
 public:
  void add(double reward) {
    if (!advance(reward) || (length(least_) == kKept && stretch() >= least_.back())) return;
    least_.reserve(kKept + 1);
    least_.insert(std::lower_bound(least_.begin(), least_.end(), stretch()), stretch());
    least_.resize(std::min(length(least_), kKept));
  }

  void merge(const RewardTrace& other) {
    least_.insert(least_.end(), other.least_.begin(), other.least_.end());
    std::sort(least_.begin(), least_.end());
    least_.resize(std::min(length(least_), kKept));
  }

  // Whether some stretch of these rewards was added.
  bool recognises(Span<double> rewards) const {
    RewardTrace log;
    return std::any_of(rewards.begin(), rewards.end(), [&](double reward) {
      return log.advance(reward) && std::binary_search(least_.begin(), least_.end(), log.stretch());
    });
  }

 private:
  friend struct Stored<RewardTrace>;

  static constexpr Index kKept = 64;

  // Whether the reward ends a stretch.
  bool advance(double reward) {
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

  Index stretch() const { return static_cast<Index>(scramble(rolling_)); }

  std::vector<Index> least_;
  std::uint64_t rolling_ = 0;
  double last_ = 0;
  Index repeats_ = 0;
  Index changes_ = 0;
};

}  // namespace ivbandit::detail
