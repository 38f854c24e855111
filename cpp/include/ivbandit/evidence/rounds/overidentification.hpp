// Tests that the confounder adds the same noise to every arm, as a confounded context assumes.
#pragma once

#include "ivbandit/model/posterior.hpp"

namespace ivbandit::detail {

// If it does, then  w = (action - its mean under the policy) x instrument  is one more valid
// instrument. This is the p-value of  E[w residual] = 0  on the rounds in the history, with a
// robust variance that allows for what the fit itself has absorbed. The posterior must have a
// control function, and `noise` is the variance of its regression.
double overidentification_p_value(const Posterior& posterior, double noise, const History& history,
                                  const Execution& execution);

}  // namespace ivbandit::detail
