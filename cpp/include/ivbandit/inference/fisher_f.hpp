// The tail of the F distribution, for tests whose variance comes from few units.
#pragma once

#include <cmath>

#include <utility>

namespace ivbandit::detail {

// log Gamma(x) for x > 0, by Stirling's series. The library's own sets a global, so threads race.
inline double log_gamma(double x) {
  constexpr double kLogRootOfTwoPi = 0.9189385332046727;
  constexpr double kLarge = 15;  // From here the series has 13 digits.
  double product = 1;
  while (x < kLarge) product *= x++;
  const double s = 1 / (x * x);
  return (x - 0.5) * std::log(x) - x + kLogRootOfTwoPi - std::log(product) +
         (1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s / 1680))) / x;
}

// The regularised incomplete beta function I_x(a, b), by the continued fraction of DLMF 8.17.22.
inline double beta_probability(double x, double a, double b) {
  constexpr int kMostTerms = 100'000;
  if (x <= 0 || x >= 1) return x <= 0 ? 0 : 1;
  const bool mirrored = x > (a + 1) / (a + b + 2);  // It converges quickly below that.
  if (mirrored) {
    x = 1 - x;
    std::swap(a, b);
  }
  double fraction = 1;
  double above = 1;  // Lentz's ratios of successive numerators and denominators.
  double below = 0;
  for (int term = 1; term < kMostTerms; ++term) {
    const int half = term / 2;
    const double k = half;
    const double d =
        x * (term % 2 == 0 ? k * (b - k) : -(a + k) * (a + b + k)) / ((a + term - 1) * (a + term));
    below = 1 / (1 + d * below);
    above = 1 + d / above;
    fraction *= above * below;
    if (std::abs(above * below - 1) < 1e-14) break;
  }
  const double log_beta = log_gamma(a) + log_gamma(b) - log_gamma(a + b);
  const double probability =
      std::exp(a * std::log(x) + b * std::log1p(-x) - log_beta) / (a * fraction);
  return mirrored ? 1 - probability : probability;
}

// P(F > f) on these degrees of freedom.
inline double fisher_tail(double f, double above, double below) {
  return beta_probability(below / (below + above * f), below / 2, above / 2);
}

}  // namespace ivbandit::detail
