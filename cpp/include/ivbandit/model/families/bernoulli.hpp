// Rewards of 0 or 1, such as clicks.
#pragma once

#include "ivbandit/model/families/links.hpp"

namespace ivbandit::detail {

struct Bernoulli : Canonical<LogitLink> {
  static constexpr const char* kName = "bernoulli";

  static double loss(double z, double count, double sum) {
    return count * (std::max(z, 0.0) + std::log1p(std::exp(-std::abs(z)))) - sum * z;
  }
  static void require_support(double y) {
    require(y == 0 || y == 1, "a Bernoulli reward must be 0 or 1, got ", y);
  }
  static double draw(double mean, double /*dispersion*/, Random& random) {
    return random.uniform() < mean ? 1 : 0;
  }
};

}  // namespace ivbandit::detail
