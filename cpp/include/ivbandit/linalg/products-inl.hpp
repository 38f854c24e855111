#pragma once

#include "ivbandit/linalg/products.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE double dot(const VectorIn& u, const VectorIn& v) {
  double sum = 0;
  simd::loops().doubles.add_dots({u.data(), u.size(), 1, 0}, {v.data(), v.size(), 1, 0},
                                 {&sum, 1, 1, 0}, 1, false);
  return sum;
}

IVBANDIT_INLINE Matrix zeros(Index rows, Index cols, const Execution& execution) {
  if (cols <= kPanelWidth) return zeros(rows, cols);
  Matrix result(rows, cols);
  parallel_blocks(execution, cols, kPanelWidth,
                  [&](Index first, Index count) { result.middleCols(first, count).setZero(); });
  return result;
}

IVBANDIT_INLINE Matrix inner_products(const MatrixIn& A, const MatrixIn& B,
                                      const Execution& execution) {
  Matrix result = zeros(A.cols(), B.cols());
  parallel_blocks(execution, B.cols(), kPanelWidth, [&](Index first, Index count) {
    add_inner_products(A, B.middleCols(first, count), result.middleCols(first, count));
  });
  return result;
}

IVBANDIT_INLINE Matrix product(const MatrixIn& A, const MatrixIn& B, const Execution& execution) {
  Matrix result = zeros(A.rows(), B.cols());
  parallel_blocks(execution, A.rows(), kPanelWidth, [&](Index first, Index count) {
    add_product(A.middleRows(first, count), B, result.middleRows(first, count));
  });
  return result;
}

IVBANDIT_INLINE void add_lower_products(const MatrixIn& A, const MatrixIn& B, MatrixOut S,
                                        const Execution& execution) {
  parallel_blocks(execution, S.cols(), 2 * kPanelWidth, [&](Index first, Index count) {
    MatrixOut panel = S.block(first, first, A.cols() - first, count);
    add_inner_products_of(simd::reading(A.rightCols(panel.rows())),
                          simd::reading(B.middleCols(first, count)), simd::writing(panel), true);
  });
}

IVBANDIT_INLINE void add_lower_products(const MatrixIn& A, MatrixOut S,
                                        const Execution& execution) {
  add_lower_products(A, A, S, execution);
}

IVBANDIT_INLINE Matrix side_by_side(const MatrixIn& left, const MatrixIn& right) {
  Matrix both(left.rows(), left.cols() + right.cols());
  both.leftCols(left.cols()) = left;
  both.rightCols(right.cols()) = right;
  return both;
}

IVBANDIT_INLINE Matrix stacked(const MatrixIn& top, const MatrixIn& bottom) {
  Matrix both(top.rows() + bottom.rows(), top.cols());
  both.topRows(top.rows()) = top;
  both.bottomRows(bottom.rows()) = bottom;
  return both;
}

IVBANDIT_INLINE void mirror_lower(MatrixOut S, const Execution& execution) {
  constexpr Index kBand = 32;  // Rows at a time, so that their cache lines are used whole.
  for_blocks(S.cols(), kBand, [&](Index first, Index count) {
    execution.checkpoint();
    for (Index j = first + 1; j < S.cols(); ++j) {
      for (Index i = first; i < std::min(first + count, j); ++i) S(i, j) = S(j, i);
    }
  });
}

IVBANDIT_INLINE Matrix squares_of(const MatrixIn& A, const Execution& execution) {
  Matrix S = zeros(A.cols(), A.cols());
  add_lower_products(A, S, execution);
  mirror_lower(S);
  return S;
}

}  // namespace ivbandit::detail
