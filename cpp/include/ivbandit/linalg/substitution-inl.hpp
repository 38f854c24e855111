#pragma once

#include "ivbandit/linalg/substitution.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void whiten_rows(const MatrixIn& L, MatrixOut X, const Execution& execution) {
  if (X.size() == 0) return;
  parallel_blocks(execution, X.rows(), kPanelWidth, [&](Index first, Index count) {
    MatrixOut rows = X.middleRows(first, count);
    whiten_by_halves(simd::reading(L), simd::writing(rows));
  });
}

IVBANDIT_INLINE void solve_lower(const MatrixIn& L, MatrixOut X) {
  if (X.size() == 0) return;
  if (X.cols() == 1) return L.triangularView<Eigen::Lower>().solveInPlace(X.col(0));
  Matrix rows = X.transpose();
  whiten_rows(L, rows);
  X = rows.transpose();
}

IVBANDIT_INLINE void solve_lower_transposed(const MatrixIn& L, MatrixOut X) {
  if (X.size() == 0) return;
  if (X.cols() == 1) return L.transpose().triangularView<Eigen::Upper>().solveInPlace(X.col(0));
  Matrix rows = X.transpose().rowwise().reverse();
  whiten_rows(Matrix(L.transpose().reverse()), rows);
  X = rows.rowwise().reverse().transpose();
}

}  // namespace ivbandit::detail
