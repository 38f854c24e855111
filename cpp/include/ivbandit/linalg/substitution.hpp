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
void whiten_rows(const MatrixIn& L, MatrixOut X, const Execution& execution = {});

// X <- L^-1 X.  X: (r, q).
void solve_lower(const MatrixIn& L, MatrixOut X);

// X <- L^-T X. With its variables in reverse order, L' is lower triangular too.
void solve_lower_transposed(const MatrixIn& L, MatrixOut X);

}  // namespace ivbandit::detail
