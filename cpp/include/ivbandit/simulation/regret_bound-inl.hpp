#pragma once

#include <algorithm>
#include <cmath>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/simulation/regret_bound.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Vector divels_regret_rate(Span<double> rounds) {
  constexpr double kDelta = 0.1;  // This is the paper's choice.
  Vector rate(rounds.size());
  for (Index i = 0; i < rounds.size(); ++i) {
    require_positive(rounds[i], "a number of rounds");
    // The inner logarithm would be 0 at the first round, which takes the second's.
    const double log_rounds = std::log(std::max(rounds[i], 2.0));
    rate[i] = std::sqrt(rounds[i] * std::log(2 * log_rounds * log_rounds / kDelta));
  }
  return rate;
}

}  // namespace ivbandit::detail
