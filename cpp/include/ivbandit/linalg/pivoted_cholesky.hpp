// The one factorisation behind landmarks, whitening and the dense solver. It cannot fail.
#pragma once

#include <numeric>
#include <utility>
#include <vector>

#include "ivbandit/linalg/substitution.hpp"

namespace ivbandit::detail {

struct CholeskyStop {
  Index max_rank = std::numeric_limits<Index>::max();
  double relative = 1e-14;  // A column is spent once this share of its diagonal is left,
  double absolute = 0;      // or once no more than this is left.
};

// S[order, order] ~ F F' for positive semi-definite S: (n, n), with F: (n, rank) lower trapezoidal.
// Each pivot is the column with the largest share of its own diagonal still unexplained, so
// rescaling a column changes neither the order nor the rank. Only the lower triangle is read.
class PivotedCholesky {
 public:
  PivotedCholesky() = default;
  explicit PivotedCholesky(Matrix S, const CholeskyStop& stop = {}, const Execution& execution = {})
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

  Index rank() const { return factor_.cols(); }
  bool full_rank() const { return rank() == factor_.rows(); }
  Span<Index> pivots() const { return {order_.data(), rank()}; }
  // The pivots, and then the other variables.
  Span<Index> order() const { return order_; }
  const Matrix& trapezoid() const { return factor_; }  // F
  // L, with S[pivots, pivots] = L L'.
  MatrixIn triangle() const { return factor_.topRows(rank()); }

  // F with its rows in the original order: S ~ F F'.
  Matrix root() const {
    Matrix rows(factor_.rows(), rank());
    rows(order_, Eigen::indexing::all) = factor_;
    return rows;
  }

  // X[:, pivots] L^-T.  X: (m, n).  Rows with second moment S come out with second moment I.
  Matrix whiten(const MatrixIn& X, const Execution& execution = {}) const {
    Matrix result = X(Eigen::indexing::all, pivots());
    whiten_rows(triangle(), result, execution);
    return result;
  }

  // The adjoint of whiten: T with X T = whiten(X) B.  B: (rank, q).
  Matrix unwhiten(Matrix B) const {
    solve_lower_transposed(triangle(), B);
    Matrix result = zeros(factor_.rows(), B.cols());
    result(pivots(), Eigen::indexing::all) = B;
    return result;
  }

  // A solution of S X = B that uses the pivot columns only.  B: (n, q).
  Matrix solve(const MatrixIn& B) const {
    Matrix picked = B(pivots(), Eigen::indexing::all);
    solve_lower(triangle(), picked);
    return unwhiten(std::move(picked));
  }

 private:
  static constexpr Index kPivotsPerUpdate = 64;

  // Exchanges variables i <= j of a symmetric matrix held in its lower triangle.
  void swap(Index i, Index j) {
    if (i == j) return;

    std::swap(order_[i], order_[j]);
    for (Index k = 0; k < i; ++k) std::swap(factor_(i, k), factor_(j, k));
    for (Index k = j + 1; k < factor_.rows(); ++k) std::swap(factor_(k, i), factor_(k, j));
    for (Index k = i + 1; k < j; ++k) std::swap(factor_(k, i), factor_(j, k));
  }

  void update_trailing(Index from, Index to, const Execution& execution) {
    const Index rest = factor_.rows() - to;
    parallel_blocks(execution, rest, kPanelWidth, [&](Index first, Index count) {
      const auto done = factor_.block(to + first, from, rest - first, to - from);
      add_product_transposed(done, done.topRows(count),
                             factor_.block(to + first, to + first, rest - first, count), -1);
    });
  }

  Matrix factor_;
  std::vector<Index> order_;
};

}  // namespace ivbandit::detail
