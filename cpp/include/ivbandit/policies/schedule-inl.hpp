#pragma once

#include <algorithm>
#include <cmath>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/policies/schedule.hpp"

namespace ivbandit {

IVBANDIT_INLINE Schedule Schedule::growth(double factor, Index longest) {
  detail::require(factor >= 1.001 && factor <= 512,
                  "a schedule's growth factor must be between 1.001 and 512, got ", factor);
  detail::require_between<Index>(longest, 1, limits::kRounds, "the longest epoch");
  return {{1}, factor, longest};
}

IVBANDIT_INLINE Schedule Schedule::known_horizon(Index horizon) {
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

IVBANDIT_INLINE Schedule Schedule::at(std::vector<Index> ends) {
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

IVBANDIT_INLINE Index Schedule::end_after(Index count) const {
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

}  // namespace ivbandit
