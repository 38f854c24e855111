// Nonlinear functions of v = x - E[x | z], through which the confounder can show in the outcome.
#pragma once

#include "ivbandit/linalg/products.hpp"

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
  void transform(const MatrixIn& psi, const MatrixIn& X, MatrixOut out) const {
    if (size() == 0) return;
    Matrix parts = product(psi, weights.topRows(psi.cols()));
    add_product(X, weights.bottomRows(X.cols()), parts);
    parts.rowwise() += offsets.transpose();
    const Index columns = parts.cols() / 2;
    constexpr double kMeanOfNarrowBump = 0.4;  // Of bump(2 u), roughly, for a standard normal u.
    const auto bump = [](double x) { return std::exp(-x * x / 2); };
    for (Index j = 0; j < columns; ++j) {
      for (Index i = 0; i < parts.rows(); ++i) {
        const double v = parts(i, j);
        const double u = parts(i, columns + j);
        const double bend = (v * v - 1) / 2;
        out.row(i).segment<kPerGroup>(kPerGroup * j) << bend, bump(v + 2), bump(v + 1), bump(v),
            bump(v - 1), bump(v - 2);
        out.row(i).segment<kPerGroup>(kPerGroup * (columns + j)) << v * u / 2, v * (u * u - 1) / 2,
            v * (bump(2 * u) - kMeanOfNarrowBump), bend * u / 2, bend * (u * u - 1) / 2,
            bump(v) * u / 2;
      }
    }
    out /= std::sqrt(static_cast<double>(columns));
  }
};

}  // namespace ivbandit::detail
