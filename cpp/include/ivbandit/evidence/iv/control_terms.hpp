// Nonlinear functions of v = x - E[x | z], through which the confounder can show in the outcome.
#pragma once

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

struct ControlTerms {
  static constexpr Index kPerGroup = 6;
  static constexpr Index kMostColumns = 8;  // More terms would crowd the tuning rows.

  // [v, u] = [psi, x] weights + offsets, standardised, for the columns of x that z leaves
  // unexplained. u = E[x | z] is the rest of each.
  Matrix weights;  // (dual features + dx, 2 columns)
  Vector offsets;

  Index size() const { return kPerGroup * weights.cols(); }

  // Two groups, each with variances that sum to about 1: curves in v, and slopes that vary with u.
  void transform(const MatrixIn& psi, const MatrixIn& X, MatrixOut out) const;
};

}  // namespace ivbandit::detail
