// The tail of the chi-square distribution, for tests of hypotheses.
#pragma once

#include <algorithm>
#include <cmath>

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

// P(X > x) for a chi-square X. With k degrees of freedom this is the regularised upper incomplete
// gamma function Q(k / 2, x / 2), and a whole k makes it a finite sum:
//   Q(a + 1, h) = Q(a, h) + h^a e^-h / Gamma(a + 1),  from Q(0, h) = 0 or Q(1/2, h) = erfc(sqrt h).
inline double chi_square_tail(double x, Index degrees_of_freedom) {
  if (degrees_of_freedom <= 0 || x <= 0) return 1;
  if (std::isinf(x)) return 0;
  constexpr double kLogGammaOfThreeHalves = -0.12078223763524522;
  const double h = x / 2;
  const bool odd = degrees_of_freedom % 2 == 1;
  double a = odd ? 0.5 : 0;
  double tail = odd ? std::erfc(std::sqrt(h)) : 0;
  double log_term = a * std::log(h) - h - (odd ? kLogGammaOfThreeHalves : 0);
  for (Index step = 0; step < degrees_of_freedom / 2; ++step) {
    tail += std::exp(log_term);
    log_term += std::log(h / ++a);
  }
  return std::min(tail, 1.0);
}

}  // namespace ivbandit::detail
