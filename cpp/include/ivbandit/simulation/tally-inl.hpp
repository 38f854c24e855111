#pragma once

#include <cmath>
#include <utility>

#include "ivbandit/base/checks.hpp"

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
  totals_.regret += values.empty() ? regret(means.vector())
                                   : regret(values.vector().cwiseProduct(means.vector()));
  totals_.earned += values.empty() ? reward : values[arm] * reward;
  if (wants_error()) totals_.squared_errors += (estimate - means[arm]) * (estimate - means[arm]);
  advance(1);
}

IVBANDIT_INLINE void Tally::advance(Index rounds) {
  if (wants_error()) measured_ += static_cast<double>(rounds);
  played_ += rounds;
  if (played_ < checkpoints_[regrets_.size()]) return;
  regrets_.push_back(totals_.regret);
  earnings_.push_back(totals_.earned);
  errors_.push_back(std::sqrt(totals_.squared_errors / measured_));
  totals_.squared_errors = measured_ = 0;
  window_ = window_of(length(regrets_));
}

IVBANDIT_INLINE Index Tally::window_of(Index k) const {
  if (k == length(checkpoints_)) return std::numeric_limits<Index>::max();
  const Index previous = k == 0 ? 0 : checkpoints_[k - 1];
  const Index rounds = std::clamp<Index>((checkpoints_[k] - previous) / 4, 8, 256);
  return std::max(checkpoints_[k] - rounds, previous);
}

}  // namespace ivbandit::detail
