// Counts.
#pragma once

#include "ivbandit/model/families/links.hpp"

namespace ivbandit::detail {

struct Poisson : Canonical<LogLink> {
  static constexpr const char* kName = "poisson";

  static double loss(double z, double count, double sum) { return count * std::exp(z) - sum * z; }
  static void require_support(double y) {
    constexpr double kLargestCount = 1e15;  // Doubles hold every whole number up to here.
    require(y >= 0 && y <= kLargestCount && y == std::floor(y),
            "a Poisson reward must be a whole number from 0 to 1e15, got ", y);
  }
  static double draw(double mean, double /*dispersion*/, Random& random) {
    return draw_poisson(mean, random);
  }
};

}  // namespace ivbandit::detail
