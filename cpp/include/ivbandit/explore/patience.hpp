// Counts the decisions that wait for their rewards as exploration under way.
#pragma once

#include <vector>

#include "ivbandit/data/forecast.hpp"

namespace ivbandit::detail {

// While L decisions wait, an arm with the probability p has about p L rewards on their way. If its
// gap to the best-looking arm has the variance s^2, then  n = noise^2 / s^2  rewards would halve
// that, and many more are wasted until the first have come. So
//
//   p  <=  max(multiple (1 + n) / L,  Phi(-gap / s))
//
// The second is the chance that it is the better arm, which Thompson sampling would give it at any
// delay. The best-looking arm gets what is taken.
struct Patience {
  double multiple = 2;
  double least_waiting = 32;  // Fewer cannot waste much.
  double reach = 4;  // In standard errors. An arm that is further behind has only its floor.

  // For a forecast of one round. `work` is working memory.
  void operator()(Forecast& forecast, double waiting, double* probabilities,
                  std::vector<double>& work) const;
};

inline constexpr Patience kPatience;

}  // namespace ivbandit::detail
