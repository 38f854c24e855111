// Thompson sampling's random numbers, for one run at a time.
#pragma once

#include <cmath>
#include <cstring>

#include "ivbandit/base/draws.hpp"

namespace ivbandit::detail {

inline double as_real(std::uint64_t bits) {
  double value = 0;
  std::memcpy(&value, &bits, sizeof(value));
  return value;
}

inline std::uint64_t as_bits(double value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(bits));
  return bits;
}

inline double root_of(double x) { return std::sqrt(x); }

#include "ivbandit/base/keyed_draws.inc"

// The gamma number of a try. One that is rejected starts again, from bits of its own.
inline double settled_gamma(const GammaTry<double>& attempt, double shape) {
  if (attempt.margin > 0 || accepts_gamma(shape, attempt.value, attempt.normal, attempt.uniform))
    return attempt.value;
  Random random(as_bits(attempt.uniform));
  return draw_gamma(shape, random);
}

// From Beta(1 + successes, 1 + failures). It takes kPlacesABeta places.
inline double success_rate_at(double mean, double count, std::uint64_t seed, Index place) {
  const Pair<double> shapes = beta_shapes(mean, count);
  const auto tries =
      try_beta(shapes, {gamma_step(shapes.first), gamma_step(shapes.second)}, seed, place);
  const double first = settled_gamma(tries.first, shapes.first);
  return first / (first + settled_gamma(tries.second, shapes.second));
}

}  // namespace ivbandit::detail
