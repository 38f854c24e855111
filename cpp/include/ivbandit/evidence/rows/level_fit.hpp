// Fits the effects of the levels to what the rest of the arm model leaves, one level at a time.
#pragma once

#include "ivbandit/evidence/rows/row_design.hpp"

namespace ivbandit::detail {

// For each group, the sum of its squared coefficients and how many of them the data determine.
struct GroupTallies {
  Vector squares = Vector::Zero(TensorBlocks::kCount);
  Vector degrees = Vector::Zero(TensorBlocks::kCount);

  void add(Index group, double coefficient, double determined) {
    squares[group] += coefficient * coefficient;
    degrees[group] += std::max(determined, 0.0);
  }
};

// A level has the effect  u + w_a  on arm a. Let that arm's rows have the precision W_a and the
// weighted sum of residuals R_a, and let w_a have the prior variance s. With  k_a = 1 / (1 + s
// W_a):
//
//   u = sum_a k_a R_a / (1 / its prior variance + sum_a k_a W_a),      w_a = s k_a (R_a - W_a u)
//
// Arms without a part of their own have s = 0, and so has a log, whose sums may be null.
// The residuals are kept up to date.
void fit_levels(const RowDesign& design, const RowSums& older, const PartSums* logged,
                const Vector& weights, double shared_variance, Vector& residuals,
                ArmPosterior& posterior, GroupTallies& tallies);

}  // namespace ivbandit::detail
