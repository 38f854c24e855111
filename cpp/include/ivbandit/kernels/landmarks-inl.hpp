#pragma once

#include "ivbandit/kernels/landmarks.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/substitution.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void Landmarks::transform(const MatrixIn& X, MatrixOut out) const {
  fill_gram(kernel, X, points, out);
  if (triangle.size() > 0) whiten_rows(triangle, out);
}

IVBANDIT_INLINE Vector Landmarks::residuals(const MatrixIn& X, const MatrixIn& F) const {
  return (gram_diagonal(kernel, X) - F.rowwise().squaredNorm()).cwiseMax(0);
}

IVBANDIT_INLINE double Landmarks::magnification(const Execution& execution) const {
  return inverse_root(triangle, execution).squaredNorm() * gram_diagonal(kernel, points).maxCoeff();
}

IVBANDIT_INLINE void Landmarks::admit(const MatrixIn& x, const VectorIn& features,
                                      double residual) {
  const Index rank = size();
  points = stacked(points, x);
  triangle.conservativeResize(rank + 1, rank + 1);
  triangle.col(rank).setZero();
  triangle.row(rank) << features.transpose(), std::sqrt(residual);
}

}  // namespace ivbandit::detail
