// Optimism with soft edges, so that close calls are left to chance and a batch does not all go to
// one arm.
#pragma once

#include "ivbandit/data/forecast.hpp"

namespace ivbandit::detail {

// With s the standard error of an arm's gap to the best-looking one, its index is
//
//   worth + width (its variance - the best-looking arm's) / s
//
// That is nearly an upper confidence bound, but what is unknown of all arms alike cancels. An arm's
// weight is  exp(-(the highest index - its own) / (softness width s)).  A worth below every reward
// so far is an error of the model, and counts as the least reward.
struct SoftOptimism {
  // width^2 = (usual_width room)^2 + widening log(1 + rewards) / d,  for d degrees of freedom an
  // arm. Where there are many, varied contexts do much of the exploring.
  double usual_width = 0.65;
  double widening = 0.35;
  // Forgetting widens the errors by itself. So the second term shrinks with the share of the
  // rewards that is remembered, down to this.
  double least_widening = 0.1;
  // No arm can gain much on one that is nearly sure of the largest reward. So room is the
  // best-looking arm's distance from that, over this many deviations, and from least_room to 1.
  double headroom = 2;
  double least_room = 0.2;
  double softness = 0.07;
  double hopeless = 12;  // A weight below exp(-hopeless) is 0, so most late rounds are certain.

  void operator()(Forecast& forecast, double* out) const;
};

}  // namespace ivbandit::detail
