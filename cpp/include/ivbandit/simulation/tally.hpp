// The score of one run: regret, and the error of f, at each checkpoint.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "ivbandit/base/checks.hpp"

namespace ivbandit {

class Tally {
 public:
  // The last checkpoint is the horizon.
  explicit Tally(std::vector<Index> checkpoints) : checkpoints_(std::move(checkpoints)) {
    detail::require(!checkpoints_.empty() && checkpoints_.front() > 0 &&
                        std::adjacent_find(checkpoints_.begin(), checkpoints_.end(),
                                           std::greater_equal<>()) == checkpoints_.end(),
                    "checkpoints must be positive and increasing");
    regrets_.reserve(checkpoints_.size());
    errors_.reserve(checkpoints_.size());
  }

  Index played() const { return played_; }
  Index rounds_left() const { return checkpoints_.back() - played_; }

  // Whether the round that many from now counts towards the error. Only a window before each
  // checkpoint does, since predictions take time: a quarter of its interval, from 8 to 256 rounds.
  bool wants_error(Index ahead = 0) const {
    const Index round = played_ + ahead;
    auto next = checkpoints_.begin() + detail::length(regrets_);
    while (*next <= round) ++next;
    const Index interval = *next - (next == checkpoints_.begin() ? 0 : *(next - 1));
    return *next - round <= std::clamp<Index>(interval / 4, 8, 256);
  }

  // Counts a round. means: (K), f. values: (K), or empty for ones. `estimate` is the policy's f for
  // the arm chosen, before it saw the reward; it is read only if wants_error().
  void add(Span<double> means, Span<double> values, Index arm, double estimate) {
    const auto worth = [&](Index a) { return values.empty() ? means[a] : values[a] * means[a]; };
    double best = worth(0);
    for (Index a = 1; a < means.size(); ++a) best = std::max(best, worth(a));
    regret_ += best - worth(arm);
    if (wants_error()) {
      squared_errors_ += (estimate - means[arm]) * (estimate - means[arm]);
      ++measured_;
    }
    if (++played_ < checkpoints_[regrets_.size()]) return;
    regrets_.push_back(regret_);
    errors_.push_back(std::sqrt(squared_errors_ / measured_));
    squared_errors_ = measured_ = 0;
  }

  // The sum so far of  max_a value(a) f(a) - value(chosen) f(chosen).
  const std::vector<double>& regrets() const { return regrets_; }
  // The root mean square error of f on the arms played just before each checkpoint.
  const std::vector<double>& errors() const { return errors_; }

 private:
  std::vector<Index> checkpoints_;
  Index played_ = 0;
  double regret_ = 0;
  double squared_errors_ = 0;
  double measured_ = 0;
  std::vector<double> regrets_;
  std::vector<double> errors_;
};

}  // namespace ivbandit
