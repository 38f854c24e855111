// The arithmetic of exploring, for plain numbers.
#pragma once

#include <limits>
#include <type_traits>

#include "ivbandit/data/rounds.hpp"

namespace ivbandit::detail {

#include "ivbandit/explore/rules.inc"

// gamma = sqrt(K precision), which balances the regret of exploring against that of the errors.
inline double gamma_of(Index arms, double precision) {
  return std::sqrt(static_cast<double>(arms) * precision);
}

// That of bound_by_count, after so many rewards of all arms: width sqrt(log rewards).
inline double radius_by_count(double width, double rewards) {
  return width * std::sqrt(std::log(std::max(rewards, 1.0)));
}

}  // namespace ivbandit::detail
