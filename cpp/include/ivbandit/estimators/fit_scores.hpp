// How well predictions suit rows that the fit has not seen. More is better.
#pragma once

#include "ivbandit/base/execution.hpp"
#include "ivbandit/data/sample.hpp"
#include "ivbandit/model/family.hpp"

namespace ivbandit::detail {

// The share of the deviance around the mean that some scores explain. For Gaussian rewards it is
// R^2.
double explained_deviance(const Family& family, const Vector& scores, const Sample& sample);

// Minus the mean square of  E[y - f(x) | z],  over the variance of y. It is 0 at the true f,
// however confounded x is. The mean is found by projection on features of z that owe nothing to the
// fit, and each row's own term is left out, so that noise adds nothing.
double moment_score(const Vector& predictions, const Sample& sample, const Execution& execution);

}  // namespace ivbandit::detail
