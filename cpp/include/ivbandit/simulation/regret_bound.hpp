// The growth of the published bound on the regret of DIV-ELS, to draw beside simulated regret.
#pragma once

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

// sqrt(T log(2 log(T)^2 / delta))  for each number of rounds T. Up to an unknown constant, this is
// Gong and Zhang's Theorem 4.1, which holds with probability 1 - delta.
Vector divels_regret_rate(Span<double> rounds);

}  // namespace ivbandit::detail
