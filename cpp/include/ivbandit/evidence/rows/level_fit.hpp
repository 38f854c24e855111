// Fits the effects of the levels to what the rest of a model leaves, one level at a time.
#pragma once

#include "ivbandit/evidence/rows/row_design.hpp"

namespace ivbandit::detail {

// A level has the effect  u + w_a  on arm a. Let that arm's rows have the precision W_a and the
// weighted sum of residuals R_a, and let w_a have the prior variance s. With  k_a = 1 / (1 + s
// W_a):
//
//   u = sum_a k_a R_a / (1 / its prior variance + sum_a k_a W_a),      w_a = s k_a (R_a - W_a u)
//
// Arms without a part of their own have s = 0, and so has a log, whose sums may be null.
// The residuals are kept up to date, and the effects join the fit's tallies.
void fit_levels(const RowDesign& design, const RowSums& older, const PartSums* logged,
                const Vector& weights, Vector& residuals, Posterior& posterior, ModelFit& fit);

}  // namespace ivbandit::detail
