// Low-rank (Nystrom) features of any kernel:  phi(x) = L^-1 k(U, x),  where k(U, U) = L L'.
#pragma once

#include "ivbandit/kernels/gram.hpp"
#include "ivbandit/linalg/pivoted_cholesky.hpp"

namespace ivbandit::detail {

struct Landmarks {
  Kernel kernel;
  Matrix points;    // U: (rank, d).
  Matrix triangle;  // L: (rank, rank). Empty stands for I: the features are k(U, x) themselves.

  Index size() const { return points.rows(); }

  // X: (n, d).  out: (n, size).
  void transform(const MatrixIn& X, MatrixOut out) const;

  // What the features F of X leave of k(x, x): (n).
  Vector residuals(const MatrixIn& X, const MatrixIn& F) const;

  // How much L^-1 magnifies the rounding in sums of squares of k(U, x).
  double magnification(const Execution& execution) const;

  // Makes x: (1, d) a landmark, given its features and its residual. That appends one feature,
  // which is sqrt(residual) at x, and changes none of the others.
  void admit(const MatrixIn& x, const VectorIn& features, double residual);

  void add_to(Hash& hash) const {
    kernel.add_to(hash);
    hash.add_all(Span<double>(points.data(), points.size()));
    hash.add_all(Span<double>(triangle.data(), triangle.size()));
  }
};

// Greedy choice by pivoted Cholesky: each landmark is the candidate that is explained least so far.
inline Landmarks choose_landmarks(const Kernel& kernel, const MatrixIn& candidates,
                                  const CholeskyStop& stop, const Execution& execution = {}) {
  const PivotedCholesky cholesky(gram_of(kernel, candidates, candidates, execution), stop,
                                 execution);
  return {kernel, candidates(cholesky.pivots(), Eigen::indexing::all), cholesky.triangle()};
}

}  // namespace ivbandit::detail
