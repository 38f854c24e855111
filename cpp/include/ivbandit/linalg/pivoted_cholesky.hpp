// The one factorisation behind landmarks, whitening and the dense solver. It cannot fail.
#pragma once

#include <vector>

#include "ivbandit/base/execution.hpp"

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
  explicit PivotedCholesky(Matrix S, const CholeskyStop& stop = {},
                           const Execution& execution = {});

  Index rank() const { return factor_.cols(); }
  bool full_rank() const { return rank() == factor_.rows(); }
  Span<Index> pivots() const { return {order_.data(), rank()}; }
  // The pivots, and then the other variables.
  Span<Index> order() const { return order_; }
  const Matrix& trapezoid() const { return factor_; }  // F
  // L, with S[pivots, pivots] = L L'.
  MatrixIn triangle() const;

  // F with its rows in the original order: S ~ F F'.
  Matrix root() const;

  // X[:, pivots] L^-T.  X: (m, n).  Rows with second moment S come out with second moment I.
  Matrix whiten(const MatrixIn& X, const Execution& execution = {}) const;

  // The adjoint of whiten: T with X T = whiten(X) B.  B: (rank, q).
  Matrix unwhiten(Matrix B) const;

  // A solution of S X = B that uses the pivot columns only.  B: (n, q).
  Matrix solve(const MatrixIn& B) const;

 private:
  static constexpr Index kPivotsPerUpdate = 64;

  // Exchanges variables i <= j of a symmetric matrix held in its lower triangle.
  void swap(Index i, Index j);
  void update_trailing(Index from, Index to, const Execution& execution);

  Matrix factor_;
  std::vector<Index> order_;
};

}  // namespace ivbandit::detail
