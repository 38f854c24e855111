// Continuous actions, and actions that are prices.
#pragma once

#include <vector>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/base/estimate.hpp"

namespace ivbandit {

// Any action from low to high may be chosen.
struct Interval {
  double low, high;

  Interval(double from, double to);
};

// The action is a price, and each unit of the reward earns  price - unit_cost.
struct Margin {
  double unit_cost;

  explicit Margin(double cost) : unit_cost(cost) {
    detail::require_finite(Span<double>(&unit_cost, 1), "a unit cost");
  }
};

namespace detail {

// An interval in pieces. Those of a positive one grow in proportion, up to a limit.
struct Cells {
  // A density is even within each of this many. For a smooth profit that costs under 0.1%.
  static constexpr Index kUsual = 96;

  double low = 0;
  double high = 1;
  Index count = kUsual;

  double edge(Index k) const { return k == count ? high : at(static_cast<double>(k)); }
  double middle(Index k) const { return at(static_cast<double>(k) + 0.5); }
  double width(Index k) const { return edge(k + 1) - edge(k); }

  // `count` for an action outside the interval.
  Index holding(double action) const;

 private:
  double at(double place) const;
};

// The place of the highest estimate. A few rows at an extreme price can give one by chance, so a
// price is passed over if its interval reaches a whole width lower than that of the safest price.
Index best_supported(const std::vector<Estimate>& profits);

}  // namespace detail
}  // namespace ivbandit
