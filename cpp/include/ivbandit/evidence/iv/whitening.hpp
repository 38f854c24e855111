// The dual step: features q(z) with  q(z) . q(z') = psi(z)' (C + lambda I)^-1 psi(z').
#pragma once

#include "ivbandit/evidence/moments.hpp"
#include "ivbandit/linalg/pivoted_cholesky.hpp"

namespace ivbandit::detail {

// Here C = E[psi psi'] = S + m m'. Forming it would lose S beside a large m, so the constant
// features, of total square c^2, are eliminated on paper. With k = lambda / (c^2 + lambda):
//
//   q = [ sqrt(1 - k),  L^-1 (psi - (1 - k) m) ],    L L' = S + k m m' + lambda I
//
// over the features that vary. Without a constant feature k = 1, and this is the plain formula.
// Directions that the data do not span drop out, which gives the pseudo-inverse when lambda is 0.
class Whitening {
 public:
  Whitening() = default;

  // psi is the first `size` entries of the moments' rows. `free_level` acts as one more constant
  // feature, of infinite size.
  Whitening(const Moments& moments, Index size, double lambda, const Execution& execution = {},
            bool free_level = false);

  Index size() const { return 1 + cholesky_.rank(); }

  // One q a row.  psi: (n, dual features).
  Matrix operator()(const MatrixIn& psi, const Execution& execution = {}) const;

  // E[v q'] for the rest v of the moments' rows: (rest, size).
  Matrix cross(const Moments& moments, const Execution& execution = {}) const;

  // The covariance of the q that vary. It is I but for the ridge.
  Matrix squares(const Moments& moments, const Execution& execution) const;

 private:
  Matrix with_level(const VectorIn& level, const Matrix& varying, const Execution& execution) const;

  Vector mean_;
  double shrink_ = 1;
  PivotedCholesky cholesky_;
};

}  // namespace ivbandit::detail
