// An estimate with its confidence interval.
#pragma once

#include <algorithm>
#include <cmath>

namespace ivbandit::detail {

// Every interval and confidence set that the library reports has this conventional level.
inline constexpr double kConfidenceLevel = 0.95;

struct Estimate {
  double estimate = 0;
  double low = 0;
  double high = 0;

  // For an estimator that is close to normal. Rounding may leave a variance just below zero.
  static Estimate normal(double value, double variance) {
    constexpr double kCriticalValue = 1.959963984540054;  // P(|Z| < this) = kConfidenceLevel.
    const double margin = kCriticalValue * std::sqrt(std::max(variance, 0.0));
    return {value, value - margin, value + margin};
  }
};

}  // namespace ivbandit::detail
