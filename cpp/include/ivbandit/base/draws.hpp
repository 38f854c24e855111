// Random draws from the gamma and Poisson distributions.
#pragma once

#include "ivbandit/base/random.hpp"

namespace ivbandit::detail {

// With mean and variance `shape`, by Marsaglia and Tsang's method.
double draw_gamma(double shape, Random& random);

// Their test of the value that a normal number proposes, for a shape of at least 1.
bool accepts_gamma(double shape, double value, double normal, double uniform);

// The arrivals of a unit-rate process before time `mean`. Long spans are crossed in Gamma leaps
// that are short enough never to overshoot in practice: by more than seven deviations.
double draw_poisson(double mean, Random& random);

}  // namespace ivbandit::detail
