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
            bool free_level = false)
      : mean_(moments.mean().head(size)) {
    Matrix second = moments.scatter().topLeftCorner(size, size) * (1 / moments.weight());
    double constant = 0;
    std::vector<Index> constants;
    for (Index j = 0; j < size; ++j) {
      const double square = mean_[j] * mean_[j];
      if (second(j, j) > 1e-28 * square) continue;
      constant += square;
      constants.push_back(j);
    }
    shrink_ = constant > 0 ? lambda / (constant + lambda) : 1;
    if (free_level) shrink_ = 0;
    add_outer(mean_, mean_, second, shrink_);
    second.diagonal().array() += lambda;
    for (const Index j : constants) second(j, j) = 0;  // Never a pivot.
    cholesky_ = PivotedCholesky(std::move(second), {size, 1e-13}, execution);
  }

  Index size() const { return 1 + cholesky_.rank(); }

  // One q a row.  psi: (n, dual features).
  Matrix operator()(const MatrixIn& psi, const Execution& execution = {}) const {
    const Matrix shifted = psi.rowwise() - (1 - shrink_) * mean_.transpose();
    return with_level(Vector::Ones(psi.rows()), shifted, execution);
  }

  // E[v q'] for the rest v of the moments' rows: (rest, size).
  Matrix cross(const Moments& moments, const Execution& execution = {}) const {
    const Index rest = moments.size() - mean_.size();
    const auto mean = moments.mean().tail(rest);
    Matrix products =
        moments.scatter().bottomLeftCorner(rest, mean_.size()) * (1 / moments.weight());
    add_outer(mean, mean_, products, shrink_);
    return with_level(mean, products, execution);
  }

  // The covariance of the q that vary. It is I but for the ridge.
  Matrix squares(const Moments& moments, const Execution& execution) const {
    Matrix S = moments.scatter().topLeftCorner(mean_.size(), mean_.size()) / moments.weight();
    mirror_lower(S);
    return cholesky_.whiten(cholesky_.whiten(S, execution).transpose(), execution);
  }

 private:
  Matrix with_level(const VectorIn& level, const Matrix& varying,
                    const Execution& execution) const {
    Matrix result(level.size(), size());
    result.col(0) = std::sqrt(1 - shrink_) * level;
    result.rightCols(cholesky_.rank()) = cholesky_.whiten(varying, execution);
    return result;
  }

  Vector mean_;
  double shrink_ = 1;
  PivotedCholesky cholesky_;
};

}  // namespace ivbandit::detail
