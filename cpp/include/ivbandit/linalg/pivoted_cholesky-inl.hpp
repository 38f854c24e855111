#pragma once

#include <numeric>
#include <utility>

#include "ivbandit/linalg/pivoted_cholesky.hpp"
#include "ivbandit/linalg/substitution.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE PivotedCholesky::PivotedCholesky(Matrix S, const CholeskyStop& stop,
                                                 const Execution& execution)
    : factor_(std::move(S)), order_(factor_.rows()) {
  std::iota(order_.begin(), order_.end(), Index{0});
  const Index n = factor_.rows();
  Vector left = factor_.diagonal();
  Vector per_diagonal = (left.array() > 0).select(left.cwiseInverse(), 0);
  Vector recent(kPivotsPerUpdate);
  Index rank = 0;
  Index applied = 0;  // Columns already subtracted from the trailing block.
  for (; rank < std::min(n, stop.max_rank); ++rank) {
    Index pivot = -1;
    double share = stop.relative;
    for (Index i = rank; i < n; ++i) {
      const double own = left[i] > stop.absolute ? left[i] * per_diagonal[i] : 0;
      pivot = own > share ? i : pivot;
      share = std::max(share, own);
    }
    if (pivot < 0) break;
    if (rank - applied == kPivotsPerUpdate) {
      update_trailing(applied, rank, execution);
      applied = rank;
    }
    swap(rank, pivot);
    std::swap(left[rank], left[pivot]);
    std::swap(per_diagonal[rank], per_diagonal[pivot]);

    const Index below = n - rank - 1;
    auto column = factor_.col(rank).tail(below);
    recent.head(rank - applied) = factor_.row(rank).segment(applied, rank - applied);
    add_columns(factor_.block(rank + 1, applied, below, rank - applied),
                recent.head(rank - applied), column, -1);
    factor_(rank, rank) = std::sqrt(left[rank]);
    column *= 1 / factor_(rank, rank);
    factor_.col(rank).head(rank).setZero();
    left.tail(below) -= column.cwiseAbs2();
  }
  factor_.conservativeResize(n, rank);
}

IVBANDIT_INLINE MatrixIn PivotedCholesky::triangle() const { return factor_.topRows(rank()); }

IVBANDIT_INLINE Matrix PivotedCholesky::root() const {
  Matrix rows(factor_.rows(), rank());
  rows(order_, Eigen::indexing::all) = factor_;
  return rows;
}

IVBANDIT_INLINE Matrix PivotedCholesky::whiten(const MatrixIn& X,
                                               const Execution& execution) const {
  Matrix result = X(Eigen::indexing::all, pivots());
  whiten_rows(triangle(), result, execution);
  return result;
}

IVBANDIT_INLINE Matrix PivotedCholesky::unwhiten(Matrix B) const {
  solve_lower_transposed(triangle(), B);
  Matrix result = zeros(factor_.rows(), B.cols());
  result(pivots(), Eigen::indexing::all) = B;
  return result;
}

IVBANDIT_INLINE Matrix PivotedCholesky::solve(const MatrixIn& B) const {
  Matrix picked = B(pivots(), Eigen::indexing::all);
  solve_lower(triangle(), picked);
  return unwhiten(std::move(picked));
}

IVBANDIT_INLINE void PivotedCholesky::swap(Index i, Index j) {
  if (i == j) return;

  std::swap(order_[i], order_[j]);
  for (Index k = 0; k < i; ++k) std::swap(factor_(i, k), factor_(j, k));
  for (Index k = j + 1; k < factor_.rows(); ++k) std::swap(factor_(k, i), factor_(k, j));
  for (Index k = i + 1; k < j; ++k) std::swap(factor_(k, i), factor_(j, k));
}

IVBANDIT_INLINE void PivotedCholesky::update_trailing(Index from, Index to,
                                                      const Execution& execution) {
  const Index rest = factor_.rows() - to;
  parallel_blocks(execution, rest, kPanelWidth, [&](Index first, Index count) {
    const auto done = factor_.block(to + first, from, rest - first, to - from);
    add_product_transposed(done, done.topRows(count),
                           factor_.block(to + first, to + first, rest - first, count), -1);
  });
}

}  // namespace ivbandit::detail
