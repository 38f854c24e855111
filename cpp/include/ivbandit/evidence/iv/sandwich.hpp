// The errors of a dual IV fit, which hold under unequal noise.
#pragma once

#include "ivbandit/evidence/iv/first_stage_view.hpp"
#include "ivbandit/model/error_model.hpp"

namespace ivbandit::detail {

// How a fit's [level, beta] answers to its data and to its prior.
struct Sensitivity {
  Matrix by_moments;    // To a row's q e,
  Matrix by_own;        // to its own first-stage residual, if the jackknife was used,
  Matrix by_leftovers;  // and to its leftovers, if they were.
  Vector leftover_slopes;
  Matrix prior_part;  // The covariance that the prior leaves open,
  double per_residual = 0;
  bool prior_by_noise = false;  // in units of the noise's variance if this is set.
  double degrees_of_freedom = 0;
};

// The sum over rows of the square of each one's influence, plus what the prior leaves open.
// `level` is f at the mean of phi.
ErrorModel sandwich(const FirstStageView& view, const Vector& beta, double level,
                    const Sensitivity& sensitivity);

}  // namespace ivbandit::detail
