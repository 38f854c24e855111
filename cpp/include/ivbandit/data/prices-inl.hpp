#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "ivbandit/data/prices.hpp"

namespace ivbandit {

IVBANDIT_INLINE Interval::Interval(double from, double to) : low(from), high(to) {
  const double ends[] = {low, high};
  detail::require_finite(Span<double>(ends, 2), "an interval");
  constexpr double kRounding = 1e-9;  // A narrower one could not be cut into cells.
  detail::require(high - low > kRounding * std::max({std::abs(low), std::abs(high), 1e-100}),
                  "an interval needs low < high, got ", low, " and ", high);
}

namespace detail {

IVBANDIT_INLINE Index Cells::holding(double action) const {
  if (!(action >= low && action <= high)) return count;
  Index first = 0;
  for (Index step = count; step > 1;) {
    step = (step + 1) / 2;
    if (first + step < count && edge(first + step) <= action) first += step;
  }
  return first;
}

IVBANDIT_INLINE double Cells::at(double place) const {
  constexpr double kMostRatio = 20;  // Of the widest cell to the narrowest.
  const double share = place / static_cast<double>(count);
  if (low <= 0) return low + (high - low) * share;
  const double growth = std::log(std::min(high / low, kMostRatio));
  return low + (high - low) * std::expm1(growth * share) / std::expm1(growth);
}

IVBANDIT_INLINE Index best_supported(const std::vector<Estimate>& profits) {
  const Estimate& safest =
      *std::max_element(profits.begin(), profits.end(),
                        [](const Estimate& a, const Estimate& b) { return a.low < b.low; });
  const double least = safest.low > 0 ? safest.low - (safest.high - safest.low) : -kInfinity;
  const auto rank = [&](const Estimate& each) {
    return std::pair(each.low >= least, each.estimate);
  };
  return std::max_element(profits.begin(), profits.end(),
                          [&](const Estimate& a, const Estimate& b) { return rank(a) < rank(b); }) -
         profits.begin();
}

}  // namespace detail

}  // namespace ivbandit
