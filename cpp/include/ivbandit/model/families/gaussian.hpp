// Real rewards. The dispersion is their variance.
#pragma once

#include "ivbandit/model/families/links.hpp"

namespace ivbandit::detail {

struct Gaussian : Canonical<IdentityLink> {
  static constexpr const char* kName = "gaussian";

  static double loss(double z, double count, double sum) { return (count * z / 2 - sum) * z; }
  static void require_support(double /*y*/) {}
  static double draw(double mean, double dispersion, Random& random) {
    return mean + std::sqrt(dispersion) * random.normal();
  }
};

}  // namespace ivbandit::detail
