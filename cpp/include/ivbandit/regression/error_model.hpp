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

  // Of sum_i weights_i f(x_i). What the features leave out is taken as independent between points.
  double variance_of_sum(MatrixView X, Span<double> weights,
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
    return g.dot(product(covariance, g).col(0)) + per_residual * left_out;
  }

  // One g a row.
  Matrix loadings(const Matrix& F) const {
    return side_by_side(Vector::Ones(F.rows()), F.rowwise() - centre.transpose());
  }
};

}  // namespace ivbandit::detail
