// Links between a score z and a mean reward: the mean mu(z), its slope mu'(z), and its inverse,
// which is kept finite at the edge of the range of means.
#pragma once

#include <algorithm>
#include <cmath>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/base/draws.hpp"

namespace ivbandit::detail {

struct IdentityLink {
  static constexpr double kLeastMean = -kInfinity;
  static constexpr double kMostMean = kInfinity;

  static double mean(double z) { return z; }
  static double slope(double /*z*/) { return 1; }
  static double score(double mean) { return mean; }
};

struct LogLink {
  static constexpr double kLeastMean = 0;
  static constexpr double kMostMean = kInfinity;

  static constexpr double kLargestScore = 300;  // The square of its mean is still finite.

  static double mean(double z) { return std::exp(std::clamp(z, -kLargestScore, kLargestScore)); }
  static double slope(double z) { return mean(z); }
  static double score(double mean) {
    constexpr double kNearlyZero = 1e-300;
    return std::log(std::max(mean, kNearlyZero));
  }
};

struct LogitLink {
  static constexpr double kLeastMean = 0;
  static constexpr double kMostMean = 1;

  static double mean(double z) {
    const double odds = std::exp(-std::abs(z));
    return (z >= 0 ? 1 : odds) / (1 + odds);
  }
  static double slope(double z) {
    const double odds = std::exp(-std::abs(z));
    return odds / ((1 + odds) * (1 + odds));
  }
  static double score(double mean) {
    constexpr double kMargin = 1e-12;  // 1 - kMargin still has four digits of its own.
    const double inside = std::clamp(mean, kMargin, 1 - kMargin);
    return std::log(inside / (1 - inside));
  }
};

// The derivatives of the loss, for a family whose score is its natural parameter.
template <typename Link>
struct Canonical : Link {
  static double residual(double z, double count, double sum) { return sum - count * Link::mean(z); }
  static double weight(double z, double count, double /*sum*/) { return count * Link::slope(z); }
};

}  // namespace ivbandit::detail
