// Positive rewards, such as durations. The dispersion is 1 / shape.
#pragma once

#include "ivbandit/model/families/links.hpp"

namespace ivbandit::detail {

// Its mean is e^z, and not the canonical -1 / z, so that every score is allowed.
struct Gamma : LogLink {
  static constexpr const char* kName = "gamma";
  static constexpr double kLeastReward = 1 / kLargestValue;

  static double loss(double z, double count, double sum) { return sum * std::exp(-z) + count * z; }
  static double residual(double z, double count, double sum) { return sum * mean(-z) - count; }
  static double weight(double z, double /*count*/, double sum) { return sum * mean(-z); }
  static void require_support(double y) {
    require(y >= kLeastReward, "a Gamma reward must be positive, got ", y);
  }
  static double draw(double mean, double dispersion, Random& random) {
    return std::max(mean * dispersion * draw_gamma(1 / dispersion, random), kLeastReward);
  }
};

}  // namespace ivbandit::detail
