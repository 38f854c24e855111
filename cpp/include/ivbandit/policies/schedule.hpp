// When epochs end. Plain data.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/base/limits.hpp"

namespace ivbandit {

// A list of ends, after which each end is a fixed factor beyond the last.
class Schedule {
 public:
  Schedule() : Schedule(doubling()) {}

  // 2, 4, 8, ...
  static Schedule doubling() { return {{2}, 2}; }

  // 1, then `factor` times the last end, rounded down but at least one further. No epoch
  // is longer than `longest`.
  static Schedule growth(double factor, Index longest = limits::kRounds) {
    detail::require(factor >= 1.001 && factor <= 512,
                    "a schedule's growth factor must be between 1.001 and 512, got ", factor);
    detail::require_between<Index>(longest, 1, limits::kRounds, "the longest epoch");
    return {{1}, factor, longest};
  }

  // floor(2 T^(1 - 2^-m)) for m = 1, 2, ..., cut off at T. Doubling takes over beyond T.
  static Schedule known_horizon(Index horizon) {
    detail::require_between<Index>(horizon, 1, limits::kRounds, "horizon");
    std::vector<Index> ends;
    for (double share = 0.5; ends.empty() || ends.back() < horizon; share /= 2) {
      // The nudge keeps an exact power from being rounded down a whole round.
      const double end = 2 * std::pow(static_cast<double>(horizon), 1 - share) * (1 + 4 * kEpsilon);
      const Index cut = std::min(horizon, static_cast<Index>(end));
      if (ends.empty() || cut > ends.back()) ends.push_back(cut);
    }
    return {std::move(ends), 2};
  }

  // The given ends. Doubling takes over beyond the last.
  static Schedule at(std::vector<Index> ends) {
    detail::require(!ends.empty(), "a schedule needs at least one epoch end");
    Index previous = 0;
    for (const Index end : ends) {
      detail::require(end > previous && end <= limits::kRounds,
                      "epoch ends must be positive, increasing and at most ", limits::kRounds,
                      ", got ", end, " after ", previous);
      previous = end;
    }
    return {std::move(ends), 2};
  }

  const std::vector<Index>& listed_ends() const { return ends_; }
  double factor() const { return factor_; }

  // The first end beyond `count`.
  Index end_after(Index count) const {
    const auto listed = std::upper_bound(ends_.begin(), ends_.end(), count);
    if (listed != ends_.end()) return *listed;
    Index end = ends_.back();
    while (end <= count) {
      const Index step = static_cast<Index>(factor_ * static_cast<double>(end)) - end;
      if (step >= longest_) return end + ((count - end) / longest_ + 1) * longest_;
      end += std::max<Index>(step, 1);
    }
    return end;
  }

 private:
  friend struct detail::Stored<Schedule>;

  Schedule(std::vector<Index> ends, double factor, Index longest = limits::kRounds)
      : ends_(std::move(ends)), factor_(factor), longest_(longest) {}

  std::vector<Index> ends_;
  double factor_;
  Index longest_;
};

}  // namespace ivbandit
