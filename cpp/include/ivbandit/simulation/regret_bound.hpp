// The growth of the published bound on the regret of DIV-ELS, to draw beside simulated regret.
#pragma once

#include <algorithm>
#include <cmath>

#include "ivbandit/base/checks.hpp"

namespace ivbandit::detail {

// sqrt(T log(2 log(T)^2 / delta))  for each number of rounds T. Up to an unknown constant, this is
// Gong and Zhang's Theorem 4.1, which holds with probability 1 - delta.
inline Vector divels_regret_rate(Span<double> rounds) {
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
