#pragma once

#include <cmath>
#include <utility>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/explore/rules.hpp"
#include "ivbandit/simulation/tally.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Tally::Tally(std::vector<Index> checkpoints)
    : checkpoints_(std::move(checkpoints)) {
  require(!checkpoints_.empty() && checkpoints_.front() > 0 &&
              std::adjacent_find(checkpoints_.begin(), checkpoints_.end(),
                                 std::greater_equal<>()) == checkpoints_.end(),
          "checkpoints must be positive and increasing");
  regrets_.reserve(checkpoints_.size());
  errors_.reserve(checkpoints_.size());
  earnings_.reserve(checkpoints_.size());
  window_ = window_of(0);
}

IVBANDIT_INLINE void Tally::add(Span<double> means, Span<double> values, Index arm, double estimate,
                                double reward) {
  const auto regret = [&](const auto& worth) { return worth.maxCoeff() - worth[arm]; };
  regret_ += values.empty() ? regret(means.vector())
                            : regret(values.vector().cwiseProduct(means.vector()));
  earned_ += values.empty() ? reward : values[arm] * reward;
  if (wants_error()) {
    squared_errors_ += (estimate - means[arm]) * (estimate - means[arm]);
    ++measured_;
  }
  if (++played_ == checkpoints_[regrets_.size()]) pass_checkpoint();
}

IVBANDIT_INLINE RewardRange Tally::add_all(MatrixView means, const Outcomes& outcomes) {
  const Index K = means.cols(), across = means.rows() == 1 ? 0 : K;
  const double* row = means.values().begin();
  double best = highest_of(row, K);
  RewardRange range;
  for (Index i = 0; i < outcomes.n;) {
    // Up to the next window or checkpoint, the sums stay in registers.
    const bool measures = wants_error();
    const Index count =
        std::min(outcomes.n - i, (measures ? checkpoints_[regrets_.size()] : window_) - played_);
    double regret = regret_, earned = earned_, squares = squared_errors_;
    for (const Index end = i + count; i < end; ++i, row += across) {
      const Index at = i * outcomes.step;
      const double mean = row[static_cast<Index>(outcomes.arms[at])];
      if (across > 0) best = highest_of(row, K);
      regret += best - mean;
      earned += outcomes.rewards[at];
      range.extend(outcomes.rewards[at]);
      if (measures) squares += (outcomes.estimates[at] - mean) * (outcomes.estimates[at] - mean);
    }
    regret_ = regret;
    earned_ = earned;
    squared_errors_ = squares;
    measured_ += measures ? static_cast<double>(count) : 0;
    played_ += count;
    if (played_ == checkpoints_[regrets_.size()]) pass_checkpoint();
  }
  return range;
}

IVBANDIT_INLINE void Tally::pass_checkpoint() {
  regrets_.push_back(regret_);
  earnings_.push_back(earned_);
  errors_.push_back(std::sqrt(squared_errors_ / measured_));
  squared_errors_ = measured_ = 0;
  window_ = window_of(length(regrets_));
}

IVBANDIT_INLINE Index Tally::window_of(Index k) const {
  if (k == length(checkpoints_)) return std::numeric_limits<Index>::max();
  const Index previous = k == 0 ? 0 : checkpoints_[k - 1];
  const Index rounds = std::clamp<Index>((checkpoints_[k] - previous) / 4, 8, 256);
  return std::max(checkpoints_[k] - rounds, previous);
}

}  // namespace ivbandit::detail
