// Solves with a lower triangular matrix L: (r, r).
#pragma once

#include "ivbandit/linalg/products.hpp"

namespace ivbandit::detail {

// X <- X L^-T by halves, which leaves nearly all of the work to large products.
template <typename T>
void whiten_by_halves(simd::Block<const T> L, simd::Block<T> X) {
  if (L.rows <= simd::kMostWhitened) return simd::loops_of<T>().whiten_rows(L, X);
  const Index half = L.rows / 16 * 8;
  const Index rest = L.rows - half;
  const simd::Block<T> right{X.data + half * X.stride, X.rows, rest, X.stride};
  whiten_by_halves<T>({L.data, half, half, L.stride}, {X.data, X.rows, half, X.stride});
  add_product_with<T>({X.data, X.rows, half, X.stride}, {L.data + half, L.stride, 1}, right, -1);
  whiten_by_halves<T>({L.data + half + half * L.stride, rest, rest, L.stride}, right);
}

// X <- X L^-T, which solves L x = row for every row.  X: (n, r).
inline void whiten_rows(const MatrixIn& L, MatrixOut X, const Execution& execution = {}) {
  if (X.size() == 0) return;
  parallel_blocks(execution, X.rows(), kPanelWidth, [&](Index first, Index count) {
    MatrixOut rows = X.middleRows(first, count);
    whiten_by_halves(simd::reading(L), simd::writing(rows));
  });
}

// X <- L^-1 X.  X: (r, q).
inline void solve_lower(const MatrixIn& L, MatrixOut X) {
  if (X.size() == 0) return;
  if (X.cols() == 1) return L.triangularView<Eigen::Lower>().solveInPlace(X.col(0));
  Matrix rows = X.transpose();
  whiten_rows(L, rows);
  X = rows.transpose();
}

// X <- L^-T X. With its variables in reverse order, L' is lower triangular too.
inline void solve_lower_transposed(const MatrixIn& L, MatrixOut X) {
  if (X.size() == 0) return;
  if (X.cols() == 1) return L.transpose().triangularView<Eigen::Upper>().solveInPlace(X.col(0));
  Matrix rows = X.transpose().rowwise().reverse();
  whiten_rows(Matrix(L.transpose().reverse()), rows);
  X = rows.rowwise().reverse().transpose();
}

}  // namespace ivbandit::detail
