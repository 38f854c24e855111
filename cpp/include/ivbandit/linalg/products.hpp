// Matrix products in panels, so that large ones use threads and can be interrupted.
#pragma once

#include "ivbandit/base/execution.hpp"
#include "ivbandit/linalg/scratch.hpp"
#include "ivbandit/linalg/tiles.hpp"

namespace ivbandit::detail {

inline constexpr Index kPanelWidth = 192;

// Each kind of product is spelt out once, on Refs: every new Eigen product expression adds seconds
// to the build of whoever includes these headers.

inline bool suits_tiles(const MatrixIn& A, const MatrixOut& out) {
  return A.rows() >= simd::kLanes && (out.cols() > 1 || A.size() <= 64) &&
         A.cols() * out.cols() <= tiles::kMostColumns * tiles::kMostColumns / 2;
}

// out += sign A B.  A: (n, p).  B: (p, q).
inline void add_product(const MatrixIn& A, const MatrixIn& B, MatrixOut out, double sign = 1) {
  if (suits_tiles(A, out)) return tiles::add_product(A, B.data(), 1, B.outerStride(), out, sign);
  out.noalias() += sign * A * B;
}

// out += sign A B'.  A: (n, p).  B: (q, p).
inline void add_product_transposed(const MatrixIn& A, const MatrixIn& B, MatrixOut out,
                                   double sign = 1) {
  if (suits_tiles(A, out)) return tiles::add_product(A, B.data(), B.outerStride(), 1, out, sign);
  out.noalias() += sign * A * B.transpose();
}

// out += A' B.  A: (n, p).  B: (n, q).
inline void add_inner_products(const MatrixIn& A, const MatrixIn& B, MatrixOut out) {
  out.noalias() += A.transpose() * B;
}

// out += sign A x.  A: (n, p).  x: (p).
inline void add_columns(const MatrixIn& A, const VectorIn& x, VectorOut out, double sign = 1) {
  out.noalias() += sign * A * x;
}

// out += scale u v'.
inline void add_outer(const VectorIn& u, const VectorIn& v, MatrixOut out, double scale = 1) {
  for (Index j = 0; j < v.size(); ++j)
    simd::add_multiple(scale * v[j], u.data(), u.size(), out.data() + j * out.outerStride());
}

// Zeros. Clearing gigabytes takes seconds, so even that has checkpoints.
inline Matrix zeros(Index rows, Index cols, const Execution& execution) {
  Matrix result(rows, cols);
  parallel_blocks(execution, cols, kPanelWidth,
                  [&](Index first, Index count) { result.middleCols(first, count).setZero(); });
  return result;
}

// A' B
inline Matrix inner_products(const MatrixIn& A, const MatrixIn& B,
                             const Execution& execution = {}) {
  Matrix result = Matrix::Zero(A.cols(), B.cols());
  parallel_blocks(execution, B.cols(), kPanelWidth, [&](Index first, Index count) {
    add_inner_products(A, B.middleCols(first, count), result.middleCols(first, count));
  });
  return result;
}

// A B
inline Matrix product(const MatrixIn& A, const MatrixIn& B, const Execution& execution = {}) {
  Matrix result = Matrix::Zero(A.rows(), B.cols());
  parallel_blocks(execution, A.rows(), kPanelWidth, [&](Index first, Index count) {
    add_product(A.middleRows(first, count), B, result.middleRows(first, count));
  });
  return result;
}

// S += the first q columns of A' A, on and below the diagonal. What lies above it may change.
// A: (n, p).  S: (p, q), q <= p.
inline void add_lower_products(const MatrixIn& A, MatrixOut S, const Execution& execution = {}) {
  if (A.size() == 0) return;  // Eigen would divide by the depth.
  if (A.rows() <= tiles::kFewRows && A.cols() <= tiles::kMostColumns && A.cols() >= 16)
    return tiles::add_few_squares(A, S);
  if (A.rows() <= 2 * kBlockRows && A.cols() <= 256) return tiles::add_squares(A, S);
  parallel_blocks(execution, S.cols(), kPanelWidth, [&](Index first, Index count) {
    const MatrixIn panel = A.middleCols(first, count);
    const Index below = A.cols() - first - count;
    MatrixOut corner = S.block(first, first, count, count);
    corner.selfadjointView<Eigen::Lower>().rankUpdate(panel.transpose());
    add_inner_products(A.rightCols(below), panel, S.block(first + count, first, below, count));
  });
}

inline Matrix side_by_side(const MatrixIn& left, const MatrixIn& right) {
  Matrix both(left.rows(), left.cols() + right.cols());
  both.leftCols(left.cols()) = left;
  both.rightCols(right.cols()) = right;
  return both;
}

inline Matrix stacked(const MatrixIn& top, const MatrixIn& bottom) {
  Matrix both(top.rows() + bottom.rows(), top.cols());
  both.topRows(top.rows()) = top;
  both.bottomRows(bottom.rows()) = bottom;
  return both;
}

// Copies the lower triangle of a square matrix over its upper one.
inline void mirror_lower(MatrixOut S, const Execution& execution = {}) {
  constexpr Index kBand = 32;  // Rows at a time, so that their cache lines are used whole.
  for_blocks(S.cols(), kBand, [&](Index first, Index count) {
    execution.checkpoint();
    for (Index j = first + 1; j < S.cols(); ++j) {
      for (Index i = first; i < std::min(first + count, j); ++i) S(i, j) = S(j, i);
    }
  });
}

// A' A, in full.
inline Matrix squares_of(const MatrixIn& A, const Execution& execution = {}) {
  Matrix S = Matrix::Zero(A.cols(), A.cols());
  add_lower_products(A, S, execution);
  mirror_lower(S);
  return S;
}

// X <- X L^-T by halves, which leaves nearly all of the work to large products.
inline void whiten_by_halves(const MatrixIn& L, MatrixOut X) {
  if (L.rows() <= tiles::kMostColumns / 2) return tiles::whiten_rows(L, X);
  const Index half = L.rows() / 8 * 4;
  const Index rest = L.rows() - half;
  whiten_by_halves(L.topLeftCorner(half, half), X.leftCols(half));
  add_product_transposed(X.leftCols(half), L.bottomLeftCorner(rest, half), X.rightCols(rest), -1);
  whiten_by_halves(L.bottomRightCorner(rest, rest), X.rightCols(rest));
}

// X <- X L^-T, which solves L x = row for every row.  L: (r, r) lower triangular.  X: (n, r).
inline void whiten_rows(const MatrixIn& L, MatrixOut X, const Execution& execution = {}) {
  if (X.size() == 0) return;
  if (X.rows() == 1) {
    L.triangularView<Eigen::Lower>().solveInPlace(X.row(0).transpose());
    return;
  }
  parallel_blocks(execution, X.rows(), kBlockRows, [&](Index first, Index count) {
    whiten_by_halves(L, X.middleRows(first, count));
  });
}

// X <- L^-1 X, and X <- L^-T X.  L: (r, r) lower triangular.  X: (r, q).
inline void solve_lower(const MatrixIn& L, MatrixOut X) {
  if (X.size() == 0) return;
  if (X.cols() == 1) {
    L.triangularView<Eigen::Lower>().solveInPlace(X.col(0));
  } else {
    L.triangularView<Eigen::Lower>().solveInPlace(X);
  }
}

inline void solve_lower_transposed(const MatrixIn& L, MatrixOut X) {
  if (X.size() == 0) return;
  if (X.cols() == 1) {
    L.transpose().triangularView<Eigen::Upper>().solveInPlace(X.col(0));
  } else {
    L.transpose().triangularView<Eigen::Upper>().solveInPlace(X);
  }
}

}  // namespace ivbandit::detail
