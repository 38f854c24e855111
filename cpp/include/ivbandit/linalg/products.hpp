// Matrix products in panels, so that large ones use threads and can be interrupted.
#pragma once

#include "ivbandit/base/execution.hpp"
#include "ivbandit/linalg/tall_products.hpp"

namespace ivbandit::detail {

inline constexpr Index kPanelWidth = 192;

// Each kind of product is spelt out once, on Refs: every new Eigen product expression adds seconds
// to the build of whoever includes these headers.

// out += sign A B.  A: (n, p).  B: (p, q).
inline void add_product(const MatrixIn& A, const MatrixIn& B, MatrixOut out, double sign = 1) {
  out.noalias() += sign * A * B;
}

// out += sign A B'.  A: (n, p).  B: (q, p).
inline void add_product_transposed(const MatrixIn& A, const MatrixIn& B, MatrixOut out,
                                   double sign = 1) {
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
  for (Index j = 0; j < v.size(); ++j) out.col(j) += (scale * v[j]) * u;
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

// S += the first q columns of A' A, on and below the diagonal.  A: (n, p).  S: (p, q), q <= p.
inline void add_lower_products(const MatrixIn& A, MatrixOut S, const Execution& execution = {}) {
  if (A.size() == 0) return;  // Eigen would divide by the depth.
  if (A.rows() <= 2 * kBlockRows && A.cols() <= 256) {
    add_tall_squares(A, S);
    return;
  }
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
inline void mirror_lower(MatrixOut S) {
  for (Index j = 1; j < S.cols(); ++j) S.col(j).head(j) = S.row(j).head(j).transpose();
}

// X <- X L^-T, which solves L x = row for every row.  L: (r, r) lower triangular.  X: (n, r).
inline void whiten_rows(const MatrixIn& L, MatrixOut X, const Execution& execution = {}) {
  if (X.size() == 0) return;
  parallel_blocks(execution, X.rows(), kPanelWidth, [&](Index first, Index count) {
    L.transpose().triangularView<Eigen::Upper>().solveInPlace<Eigen::OnTheRight>(
        X.middleRows(first, count));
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
