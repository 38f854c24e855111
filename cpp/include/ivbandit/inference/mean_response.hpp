// The mean of a fitted f over contexts and actions, with a confidence interval.
#pragma once

#include <vector>

#include "ivbandit/inference/descriptive.hpp"
#include "ivbandit/regression/dual_iv.hpp"

namespace ivbandit::detail {

// The mean over n contexts of  t_i = sum_k weights(i, k) f(x_ik).
// X: (n K, d), with x_ik in row i K + k.  weights: (n, K).
//
// The variance is that of the fit. If the contexts are `sampled` from the population that is of
// interest, it also has their sampling variance,  sum_i (t_i - mean)^2 / (n (n - 1)).
inline Estimate mean_response(DualIV& model, MatrixView X, MatrixView weights, bool sampled,
                              const Execution& execution = {}) {
  const Index n = weights.rows();
  const Span<double> by_point = weights.values();
  require(n > 0 && X.rows() == by_point.size(), "X has ", X.rows(), " rows but there are ",
          by_point.size(), " weights");
  // A policy gives most actions no weight, so f is evaluated only at the others.
  std::vector<Index> used;
  for (Index point = 0; point < X.rows(); ++point) {
    if (by_point[point] != 0) used.push_back(point);
  }
  RowMatrix points(length(used), X.cols());
  Vector shares(length(used));
  for (Index j = 0; j < length(used); ++j) {
    std::copy_n(X.row(used[j]).begin(), X.cols(), points.data() + j * X.cols());
    shares[j] = by_point[used[j]] / static_cast<double>(n);
  }
  const auto [mean, fit_variance] = model.combination(points, shares, execution);
  if (!sampled || n == 1) return Estimate::normal(mean, fit_variance);

  const Vector f = model.predict(points, execution);
  Vector terms = Vector::Zero(n);
  for (Index j = 0; j < length(used); ++j)
    terms[used[j] / weights.cols()] += by_point[used[j]] * f[j];
  const double sampling_error = error_of_means({terms.data(), n, 1}).std_error[0];
  return Estimate::normal(mean, fit_variance + sampling_error * sampling_error);
}

}  // namespace ivbandit::detail
