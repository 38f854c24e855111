// Which rows of a log give a fair mean, while some of its decisions still wait for their rewards.
#pragma once

#include <cmath>

#include "ivbandit/inference/running_mean.hpp"

namespace ivbandit::detail {

// rewards: (n) in the order of the decisions, with NaN for one that waits. Returns how many of the
// first decisions to use.
//
// If some outcomes are reported sooner than others, the rewards that have come for the latest
// decisions are a biased pick. That stretch starts where the running count of waiting decisions is
// furthest below its average pace. It is left out if more wait in it, and its rewards differ from
// the earlier ones, than chance explains.
inline Index fairly_answered(Span<double> rewards) {
  constexpr double kBridge = 1.5;    // A Brownian bridge passes this once in 90 times.
  constexpr double kDifference = 2;  // Standard errors. A bias that is smaller hardly matters.
  const Index n = rewards.size();
  const double pace =
      rewards.vector().array().isNaN().cast<double>().sum() / static_cast<double>(n);
  Index start = n;
  double excess = 0;
  double greatest = kBridge * std::sqrt(static_cast<double>(n) * pace * (1 - pace));
  for (Index i = n - 1; i > 0; --i) {
    excess += (std::isnan(rewards[i]) ? 1 : 0) - pace;
    if (excess > greatest) start = i;
    greatest = std::max(greatest, excess);
  }
  RunningMean all, latest;
  for (Index i = 0; i < n; ++i) {
    if (std::isnan(rewards[i])) continue;
    all.add(rewards[i], 1, kNoCluster);
    if (i >= start) latest.add(rewards[i], 1, kNoCluster);
  }
  if (latest.weight() == 0 || latest.weight() == all.weight()) return n;
  const double error = all.standard_error() * std::sqrt(all.weight() / latest.weight() - 1);
  return std::abs(latest.mean() - all.mean()) > kDifference * error ? start : n;
}

}  // namespace ivbandit::detail
