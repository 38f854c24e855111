#pragma once

#include <cmath>

#include "ivbandit/base/draws.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE double draw_gamma(double shape, Random& random) {
  const double boost = shape < 1 ? std::pow(1 - random.uniform(), 1 / shape) : 1;
  const double raised = shape < 1 ? shape + 1 : shape, d = raised - 1.0 / 3;
  while (true) {
    const double x = random.normal();
    const double v = std::pow(1 + x / std::sqrt(9 * d), 3);
    if (v > 0 && accepts_gamma(raised, d * v, x, 1 - random.uniform())) return boost * d * v;
  }
}

IVBANDIT_INLINE bool accepts_gamma(double shape, double value, double normal, double uniform) {
  const double d = shape - 1.0 / 3, v = value / d;
  return v > 0 && std::log(uniform) < normal * normal / 2 + d * (1 - v + std::log(v));
}

IVBANDIT_INLINE double draw_poisson(double mean, Random& random) {
  double count = 0;
  while (mean > 100) {
    const double leap = std::floor(mean - 8 * std::sqrt(mean));
    count += leap;
    mean -= draw_gamma(leap, random);
  }
  const double limit = std::exp(-mean);
  double product = random.uniform();
  while (product > limit) {
    ++count;
    product *= random.uniform();
  }
  return count;
}

}  // namespace ivbandit::detail
