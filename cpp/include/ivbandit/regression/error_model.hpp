// Standard errors of a fitted function.
#pragma once

#include "ivbandit/kernels/feature_map.hpp"

namespace ivbandit::detail {

// The standard error of f(x) is the root of  g' covariance g + per_residual * map.residuals(x),
// with g = [1, phi(x) - centre].
struct ErrorModel {
  FeatureMap map;
  Vector centre;
  Matrix covariance;
  double per_residual = 0;

  Vector operator()(MatrixView X, const Execution& execution = {}) const {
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

  // The g of  sum_i weights_i f(x_i),  and the variance that the features leave out of that, which
  // is taken as independent between points.
  std::pair<Vector, double> of_sum(MatrixView X, Span<double> weights,
                                   const Execution& execution = {}) const {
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

  // The variance of  b_i f(B_i) - a_i f(A_i)  for each row i of one block.
  Vector of_differences(const Matrix& A, const Vector& a, const Matrix& B, const Vector& b) const {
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

  // One g a row.
  Matrix loadings(const Matrix& F) const {
    return side_by_side(Vector::Ones(F.rows()), F.rowwise() - centre.transpose());
  }
};

}  // namespace ivbandit::detail
