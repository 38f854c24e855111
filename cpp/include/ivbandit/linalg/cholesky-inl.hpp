#pragma once

#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/substitution.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE bool factor_definite(MatrixOut S, const Execution& execution) {
  const Index n = S.rows();
  const Index width = triangle_panel(n);
  for (Index first = 0; first < n; first += width) {
    const Index count = std::min(width, n - first);
    auto corner = S.block(first, first, count, count);
    parallel_blocks(execution, n - first, 4 * kPanelWidth, [&](Index top, Index rows) {
      add_product_transposed(S.block(first + top, 0, rows, first), S.block(first, 0, count, first),
                             S.block(first + top, first, rows, count), -1);
    });
    for (Index j = 0; j < count; ++j) {
      double* column = corner.col(j).data();
      simd::loops().doubles.add_columns(simd::reading(corner.leftCols(j)), &corner(j, 0),
                                        corner.outerStride(), -1, column);
      if (column[j] <= 0 || !std::isfinite(column[j])) return false;
      const double per_root = 1 / std::sqrt(column[j]);
      for (Index i = 0; i < count; ++i) column[i] = i < j ? 0 : column[i] * per_root;
    }
    S.block(0, first, first, count).setZero();
    whiten_rows(corner, S.block(first + count, first, n - first - count, count), execution);
  }
  return true;
}

IVBANDIT_INLINE Matrix definite_root(const MatrixIn& S, const Execution& execution) {
  double stretch = 1e-13;
  for (int attempt = 0; attempt < 8; ++attempt, stretch *= 100) {
    Matrix L = S;
    L.diagonal() *= 1 + stretch;
    if (factor_definite(L, execution)) return L;
  }
  fail("the fit overflowed; rescale the inputs or the rewards");
}

IVBANDIT_INLINE void factor_semidefinite(MatrixOut S) {
  for (Index j = 0; j < S.cols(); ++j) {
    const double whole = S(j, j) *= 1 + kAddedVariance;
    auto column = S.col(j).tail(S.rows() - j);
    for (Index k = 0; k < j; ++k) column -= S(j, k) * S.col(k).tail(column.size());
    column *= column[0] > kSpentVariance * std::abs(whole) ? 1 / std::sqrt(column[0]) : 0;
    S.col(j).head(j).setZero();
  }
}

IVBANDIT_INLINE Matrix inverse_root(const MatrixIn& L, const Execution& execution) {
  const Index n = L.rows();
  Matrix R = zeros(n, n, execution);
  R.diagonal().setOnes();
  parallel_blocks(execution, n, triangle_panel(n), [&](Index first, Index count) {
    whiten_rows(L.bottomRightCorner(n - first, n - first), R.block(first, first, count, n - first));
  });
  return R;
}

IVBANDIT_INLINE Matrix times_own_transpose(const MatrixIn& R, const Execution& execution) {
  const Index n = R.rows();
  Matrix S = zeros(n, n, execution);
  parallel_blocks(execution, n, triangle_panel(n), [&](Index first, Index count) {
    add_product_transposed(R.block(first, first, count, n - first),
                           R.topRightCorner(first + count, n - first),
                           S.block(first, 0, count, first + count));
  });
  mirror_lower(S, execution);
  return S;
}

IVBANDIT_INLINE Matrix lower_sandwich(const MatrixIn& F, const MatrixIn& S,
                                      const Execution& execution) {
  const Index r = F.cols();
  Matrix result = zeros(r, r, execution);
  for_blocks(r, kPanelWidth, [&](Index first, Index count) {
    const Index n = F.rows() - first;
    const Matrix SF =
        product(S.bottomRightCorner(n, n), F.block(first, first, n, count), execution);
    parallel_blocks(execution, r - first, triangle_panel(r), [&](Index top, Index rows) {
      add_inner_products(F.block(first + top, first + top, n - top, rows), SF.bottomRows(n - top),
                         result.block(first + top, first, rows, count));
    });
  });
  return result;
}

IVBANDIT_INLINE double log_determinant(const MatrixIn& L) {
  return 2 * L.diagonal().array().log().sum();
}

IVBANDIT_INLINE void solve_definite(const MatrixIn& L, MatrixOut X) {
  solve_lower(L, X);
  solve_lower_transposed(L, X);
}

}  // namespace ivbandit::detail
