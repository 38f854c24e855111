#pragma once

#include "ivbandit/linalg/products.hpp"
#include "ivbandit/model/error_model.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Vector ErrorModel::operator()(MatrixView X, const Execution& execution) const {
  Vector result(X.rows());
  parallel_blocks(execution, X.rows(), kBlockRows, [&](Index first, Index count) {
    const Matrix points = X.middle_rows(first, count).matrix();
    const Matrix F = map(points);
    const Matrix G = loadings(F);
    const Vector variances = product(G, covariance).cwiseProduct(G).rowwise().sum() +
                             per_residual * map.residuals(points, F);
    result.segment(first, count) = variances.cwiseMax(0).cwiseSqrt();
  });
  return result;
}

IVBANDIT_INLINE std::pair<Vector, double> ErrorModel::of_sum(MatrixView X, Span<double> weights,
                                                             const Execution& execution) const {
  Vector g = Vector::Zero(covariance.rows());
  double left_out = 0;
  for_blocks(X.rows(), kBlockRows, [&](Index first, Index count) {
    execution.checkpoint();
    const Matrix points = X.middle_rows(first, count).matrix();
    const Matrix F = map(points);
    const Vector block = weights.segment(first, count).vector();
    add_inner_products(loadings(F), block, g);
    left_out += block.cwiseAbs2().dot(map.residuals(points, F));
  });
  return {g, per_residual * left_out};
}

IVBANDIT_INLINE Vector ErrorModel::of_differences(const Matrix& A, const Vector& a, const Matrix& B,
                                                  const Vector& b) const {
  const Matrix of_a = map(A);
  const Matrix of_b = map(B);
  const Matrix G = b.asDiagonal() * loadings(of_b) - a.asDiagonal() * loadings(of_a);
  Vector left_out = a.cwiseAbs2().cwiseProduct(map.residuals(A, of_a)) +
                    b.cwiseAbs2().cwiseProduct(map.residuals(B, of_b));
  if (const auto& landmarks = map.landmarks()) {
    const Index m = landmarks->size();
    const Vector shared = gram_of(landmarks->kernel, A, B).diagonal() -
                          of_a.rightCols(m).cwiseProduct(of_b.rightCols(m)).rowwise().sum();
    left_out -= 2 * a.cwiseProduct(b).cwiseProduct(shared);
  }
  return (product(G, covariance).cwiseProduct(G).rowwise().sum() + per_residual * left_out)
      .cwiseMax(0);
}

IVBANDIT_INLINE Matrix ErrorModel::loadings(const Matrix& F) const {
  return side_by_side(Vector::Ones(F.rows()), F.rowwise() - centre.transpose());
}

}  // namespace ivbandit::detail
