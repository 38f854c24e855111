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
      const Matrix G = side_by_side(Vector::Ones(count), F.rowwise() - centre.transpose());
      const Vector variances = product(G, covariance).cwiseProduct(G).rowwise().sum() +
                               per_residual * map.residuals(points, F);
      result.segment(first, count) = variances.cwiseMax(0).cwiseSqrt();
    });
    return result;
  }

  void serialize(Archive& archive) {
    archive(map, centre, covariance, per_residual);
    archive.check(centre.size() == map.size());
    archive.check_shape(covariance, 1 + map.size(), 1 + map.size());
  }
};

}  // namespace ivbandit::detail
