// The score of one run: regret, the error of f and the reward earned, at each checkpoint.
#pragma once

#include <algorithm>
#include <vector>

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

// What a tally sums.
struct Totals {
  double regret = 0;
  double earned = 0;
  double squared_errors = 0;  // Since the last checkpoint.
};

class Tally {
 public:
  // The last checkpoint is the horizon.
  explicit Tally(std::vector<Index> checkpoints);

  Index played() const { return played_; }
  Index rounds_left() const { return checkpoints_.back() - played_; }

  // Only a window before each checkpoint counts towards the error, since predictions take time: a
  // quarter of its interval, from 8 to 256 rounds.
  bool wants_error() const { return played_ >= window_; }

  // Calls visit(i) for each i below `rounds` such that the i-th round from now is in a window.
  template <typename Visit>
  void each_wanting_error(Index rounds, const Visit& visit) const {
    const Index end = played_ + rounds;
    for (Index k = length(regrets_); window_of(k) < end; ++k) {
      for (Index t = std::max(window_of(k), played_); t < std::min(checkpoints_[k], end); ++t)
        visit(t - played_);
    }
  }

  // Counts a round. means: (K), f. values: (K), or empty for ones. `estimate` is the policy's f for
  // the arm chosen, before it saw the reward; it is read only if wants_error().
  void add(Span<double> means, Span<double> values, Index arm, double estimate, double reward);

  // The rounds until the next checkpoint, or until the window before it opens.
  Index stretch() const {
    return (wants_error() ? checkpoints_[regrets_.size()] : window_) - played_;
  }

  // Counts so many rounds of that stretch, which the caller has added to the totals.
  void advance(Index rounds);
  Totals& totals() { return totals_; }

  const std::vector<double>& regret() const { return regrets_; }
  const std::vector<double>& error() const { return errors_; }
  const std::vector<double>& earned() const { return earnings_; }

 private:
  // The first round of the window before checkpoint k.
  Index window_of(Index k) const;

  std::vector<Index> checkpoints_;
  Index played_ = 0;
  Index window_ = 0;
  Totals totals_;
  double measured_ = 0;
  std::vector<double> regrets_;
  std::vector<double> errors_;
  std::vector<double> earnings_;
};

}  // namespace ivbandit::detail
