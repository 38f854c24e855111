#pragma once

#include <algorithm>

#include "ivbandit/model/source.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void Variance::update(double squares, double degrees_of_freedom) {
  constexpr double kNeverZero = 1e-12;
  if (known) return;
  const double count = std::max(degrees_of_freedom, 0.0) + strength + kNeverZero;
  value = std::clamp((std::max(squares, 0.0) + strength * usual) / count, kLeast, kMost);
}

}  // namespace ivbandit::detail
