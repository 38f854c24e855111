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

  Vector operator()(MatrixView X, const Execution& execution = {}) const;

  // The g of  sum_i weights_i f(x_i),  and the variance that the features leave out of that, which
  // is taken as independent between points.
  std::pair<Vector, double> of_sum(MatrixView X, Span<double> weights,
                                   const Execution& execution = {}) const;

  // The variance of  b_i f(B_i) - a_i f(A_i)  for each row i of one block.
  Vector of_differences(const Matrix& A, const Vector& a, const Matrix& B, const Vector& b) const;

  // One g a row.
  Matrix loadings(const Matrix& F) const;
};

}  // namespace ivbandit::detail
