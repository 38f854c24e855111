#pragma once

#include <array>
#include <cmath>

#include "ivbandit/base/draws.hpp"

namespace ivbandit::detail {

// Marsaglia and Tsang's ziggurat: layers of equal area under exp(-x^2 / 2). It takes a third of the
// time of Random::normal, whose sequence seeded worlds and saved policies rest on.
class Ziggurat {
 public:
  Ziggurat() {
    edges_[0] = kArea / height(kTail);
    edges_[1] = kTail;
    for (std::size_t k = 2; k < kLayers; ++k)
      edges_[k] = std::sqrt(-2 * std::log(kArea / edges_[k - 1] + height(edges_[k - 1])));
  }

  EIGEN_ALWAYS_INLINE double operator()(Random& random) const {
    while (true) {
      const std::uint64_t bits = random.bits();
      const std::size_t k = bits % kLayers;
      const double x = (2 * unit_interval(bits) - 1) * edges_[k];
      if (std::abs(x) < edges_[k + 1]) return x;
      if (k == 0) return std::copysign(beyond_tail(random), x);
      if (random.uniform(height(edges_[k]), height(edges_[k + 1])) < height(x)) return x;
    }
  }

 private:
  // The tail's start and a layer's area follow from the number of layers.
  static constexpr std::size_t kLayers = 256;
  static constexpr double kTail = 3.6541528853610088;
  static constexpr double kArea = 4.92867323399e-3;

  static double height(double x) { return std::exp(-x * x / 2); }

  static EIGEN_ALWAYS_INLINE double beyond_tail(Random& random) {
    while (true) {
      const double x = -std::log(1 - random.uniform()) / kTail;
      if (-2 * std::log(1 - random.uniform()) > x * x) return kTail + x;
    }
  }

  std::array<double, kLayers + 1> edges_{};
};

// For a shape of at least 1. normal(random) is a standard normal number.
template <typename Normal>
EIGEN_ALWAYS_INLINE double gamma_from(double shape, Random& random, const Normal& normal) {
  constexpr double kSqueeze = 0.0331;  // Theirs. It spares nine draws in ten the logarithms.
  const double d = shape - 1.0 / 3;
  const double c = 1 / std::sqrt(9 * d);
  while (true) {
    const double x = normal(random);
    const double root = 1 + c * x;
    if (root <= 0) continue;
    const double v = root * root * root;
    const double u = 1 - random.uniform();
    if (u < 1 - kSqueeze * (x * x) * (x * x) || std::log(u) < x * x / 2 + d * (1 - v + std::log(v)))
      return d * v;
  }
}

IVBANDIT_INLINE double draw_gamma(double shape, Random& random) {
  const double boost = shape < 1 ? std::pow(1 - random.uniform(), 1 / shape) : 1;
  return boost * gamma_from(shape < 1 ? shape + 1 : shape, random,
                            [](Random& source) { return source.normal(); });
}

IVBANDIT_INLINE double draw_success_rate(double mean, double count, Random& random) {
  static const Ziggurat kNormal;
  const double successes = gamma_from(1 + mean * count, random, kNormal);
  return successes / (successes + gamma_from(1 + (1 - mean) * count, random, kNormal));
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
