#pragma once

#include <algorithm>

#include "ivbandit/model/source.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE double Variance::measured_multiple(double squares,
                                                   double degrees_of_freedom) const {
  return std::max(degrees_of_freedom > 0 ? squares / usual / degrees_of_freedom : 0,
                  kLeastMultiple);
}

IVBANDIT_INLINE void Variance::update(double squares, double degrees_of_freedom) {
  constexpr double kNeverZero = 1e-12;
  if (known) return;
  const double count = std::max(degrees_of_freedom, 0.0) + strength + kNeverZero;
  value = by_logarithm
              ? usual * std::pow(measured_multiple(squares, degrees_of_freedom),
                                 degrees_of_freedom / count)
              : std::clamp((std::max(squares, 0.0) + strength * usual) / count, kLeast, kMost);
}

}  // namespace ivbandit::detail
