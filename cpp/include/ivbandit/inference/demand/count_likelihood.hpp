// The negative binomial likelihood of sales with the mean mu and the variance  mu + phi mu^2.  A
// row that sold out says only that demand was at least its sales.
#pragma once

#include <algorithm>
#include <cmath>

#include "ivbandit/inference/fisher_f.hpp"

namespace ivbandit::detail {

struct CountLikelihood {
  double phi = 0;  // It must be positive if a row sold out.

  // The first derivative of the logarithm in log(mu), and minus the second.
  struct Slopes {
    double score, weight;
  };
  Slopes at(double y, double mu, bool sold_out) const {
    const double spread = 1 + phi * mu;
    if (sold_out && y == 0) return {0, 0};
    const Slopes plain{(y - mu) / spread, mu * (1 + phi * y) / (spread * spread)};
    const double tail = sold_out ? at_least(y, mu) : 0;
    if (!(tail > kFarTail)) return plain;  // Far out, nearly all of the tail is at y.
    const double hazard = y * std::exp(log_mass(y, mu)) / tail;
    return {hazard, std::max(hazard * (hazard - plain.score), 0.0)};
  }

  double logarithm(double y, double mu, bool sold_out) const {
    if (sold_out && y == 0) return 0;
    const double tail = sold_out ? at_least(y, mu) : 0;
    return tail > kFarTail ? std::log(tail) : log_mass(y, mu);
  }

  // With the phi at which sum(likelihood) is highest, by golden sections of its logarithm.
  template <typename Sum>
  static CountLikelihood best(const Sum& sum) {
    constexpr double kGolden = 0.6180339887498949;
    constexpr double kTolerance = 0.02;
    double low = -9, high = 3;
    double inner = high - kGolden * (high - low);
    double there = sum(CountLikelihood{std::exp(inner)});
    while (high - low > kTolerance) {
      const double other = low + high - inner;
      const double found = sum(CountLikelihood{std::exp(other)});
      const bool is_better = found > there;
      (is_better == (other > inner) ? low : high) = is_better ? inner : other;
      inner = is_better ? other : inner;
      there = std::max(there, found);
    }
    return {std::exp(inner)};
  }

 private:
  static constexpr double kFarTail = 1e-200;

  double at_least(double y, double mu) const {
    return beta_probability(phi * mu / (1 + phi * mu), y, 1 / phi);
  }

  double log_mass(double y, double mu) const {
    const double r = 1 / phi;
    return log_gamma(y + r) - log_gamma(r) - log_gamma(y + 1) - (y + r) * std::log1p(phi * mu) +
           y * std::log(phi * mu);
  }
};

}  // namespace ivbandit::detail
