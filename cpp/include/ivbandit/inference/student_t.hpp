// Quantiles of Student's t distribution, for the mean of a few observations.
#pragma once

#include <cmath>

#include "ivbandit/base/checks.hpp"

namespace ivbandit::detail {

// The x in (0, high) at which a rising function reaches `target`, to the last bit, by bisection.
template <typename Rising>
double solve_rising(const Rising& function, double target, double high) {
  double low = 0;
  double middle = high / 2;
  while (low < middle && middle < high) {
    (function(middle) < target ? low : high) = middle;
    middle = (low + high) / 2;
  }
  return middle;
}

// P(|T| < sqrt(k) tan(angle)) on k degrees of freedom. With s = sin(angle) and c = cos(angle), it
// is
//   s (1 + 1/2 c^2 + (1 3)/(2 4) c^4 + ...)                       for an even k, and
//   (angle + s (c + 2/3 c^3 + (2 4)/(3 5) c^5 + ...)) / (pi / 2)  for an odd one,
// where each sum ends at the power k - 2.
inline double student_central_probability(double angle, Index degrees_of_freedom) {
  const bool odd = degrees_of_freedom % 2 == 1;
  const double cosine = std::cos(angle);
  double term = odd ? cosine : 1;
  double sum = 0;
  for (Index power = odd ? 1 : 0; power <= degrees_of_freedom - 2; power += 2) {
    sum += term;
    term *= cosine * cosine * static_cast<double>(power + 1) / static_cast<double>(power + 2);
  }
  sum *= std::sin(angle);
  return odd ? (angle + sum) / std::acos(0.0) : sum;
}

// The t with  P(|T| < t) = level,  which is the quantile at (1 + level) / 2. Up to a level of 0.999
// it has at least ten correct digits.
inline double student_critical_value(double level, Index degrees_of_freedom) {
  require(level > 0 && level < 1, "a confidence level must lie between 0 and 1, got ", level);
  require(degrees_of_freedom > 0, "the degrees of freedom must be positive, got ",
          degrees_of_freedom);
  // The sum takes time in proportion to k. Past this k, the expansion below is as accurate.
  constexpr Index kMostSummed = 1000;
  const auto k = static_cast<double>(degrees_of_freedom);
  if (degrees_of_freedom <= kMostSummed) {
    const auto inside = [&](double angle) {
      return student_central_probability(angle, degrees_of_freedom);
    };
    return std::sqrt(k) * std::tan(solve_rising(inside, level, std::acos(0.0)));
  }
  // This is the Cornish-Fisher expansion in 1 / k around the normal's critical value z.
  constexpr double kLargestZ = 10;  // P(|Z| < 10) rounds to 1.
  const double z =
      solve_rising([](double x) { return std::erf(x / std::sqrt(2.0)); }, level, kLargestZ);
  const double z2 = z * z;
  const double g1 = (z2 + 1) / 4;
  const double g2 = ((5 * z2 + 16) * z2 + 3) / 96;
  const double g3 = (((3 * z2 + 19) * z2 + 17) * z2 - 15) / 384;
  const double g4 = ((((79 * z2 + 776) * z2 + 1482) * z2 - 1920) * z2 - 945) / 92160;
  return z * (1 + (g1 + (g2 + (g3 + g4 / k) / k) / k) / k);
}

}  // namespace ivbandit::detail
