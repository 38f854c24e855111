#pragma once

#include "ivbandit/evidence/iv/whitening.hpp"
#include "ivbandit/linalg/products.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Whitening::Whitening(const Moments& moments, Index size, double lambda,
                                     const Execution& execution, bool free_level)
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

IVBANDIT_INLINE Matrix Whitening::operator()(const MatrixIn& psi,
                                             const Execution& execution) const {
  const Matrix shifted = psi.rowwise() - (1 - shrink_) * mean_.transpose();
  return with_level(Vector::Ones(psi.rows()), shifted, execution);
}

IVBANDIT_INLINE Matrix Whitening::cross(const Moments& moments, const Execution& execution) const {
  const Index rest = moments.size() - mean_.size();
  const auto mean = moments.mean().tail(rest);
  Matrix products = moments.scatter().bottomLeftCorner(rest, mean_.size()) * (1 / moments.weight());
  add_outer(mean, mean_, products, shrink_);
  return with_level(mean, products, execution);
}

IVBANDIT_INLINE Matrix Whitening::squares(const Moments& moments,
                                          const Execution& execution) const {
  Matrix S = moments.scatter().topLeftCorner(mean_.size(), mean_.size()) / moments.weight();
  mirror_lower(S);
  return cholesky_.whiten(cholesky_.whiten(S, execution).transpose(), execution);
}

IVBANDIT_INLINE Matrix Whitening::with_level(const VectorIn& level, const Matrix& varying,
                                             const Execution& execution) const {
  Matrix result(level.size(), size());
  result.col(0) = std::sqrt(1 - shrink_) * level;
  result.rightCols(cholesky_.rank()) = cholesky_.whiten(varying, execution);
  return result;
}

}  // namespace ivbandit::detail
