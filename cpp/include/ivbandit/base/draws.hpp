// Random draws from the gamma, beta and Poisson distributions.
#pragma once

#include "ivbandit/base/random.hpp"

namespace ivbandit::detail {

// With mean and variance `shape`, by Marsaglia and Tsang's method.
double draw_gamma(double shape, Random& random);

// From Beta(1 + successes, 1 + failures), after `count` trials of which a share `mean` succeeded.
double draw_success_rate(double mean, double count, Random& random);

// The arrivals of a unit-rate process before time `mean`. Long spans are crossed in Gamma leaps
// that are short enough never to overshoot in practice: by more than seven deviations.
double draw_poisson(double mean, Random& random);

}  // namespace ivbandit::detail
