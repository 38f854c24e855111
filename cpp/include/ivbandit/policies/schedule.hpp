// When epochs end. Plain data.
#pragma once

#include <utility>
#include <vector>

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
  static Schedule growth(double factor, Index longest = limits::kRounds);

  // floor(2 T^(1 - 2^-m)) for m = 1, 2, ..., cut off at T. Doubling takes over beyond T.
  static Schedule known_horizon(Index horizon);

  // The given ends. Doubling takes over beyond the last.
  static Schedule at(std::vector<Index> ends);

  const std::vector<Index>& listed_ends() const { return ends_; }
  double factor() const { return factor_; }

  // The first end beyond `count`.
  Index end_after(Index count) const;

 private:
  friend struct detail::Stored<Schedule>;

  Schedule(std::vector<Index> ends, double factor, Index longest = limits::kRounds)
      : ends_(std::move(ends)), factor_(factor), longest_(longest) {}

  std::vector<Index> ends_;
  double factor_;
  Index longest_;
};

}  // namespace ivbandit
