// The mean of a fitted f over contexts and actions, with a confidence interval.
#pragma once

#include <vector>

#include "ivbandit/inference/design_effect.hpp"

namespace ivbandit::detail {

// How some rows stand for a population. Either part may be empty.
struct Population {
  Span<double> weights;
  std::vector<Levels> clusters;

  Vector shares(Index n) const {
    if (weights.empty()) return Vector::Constant(n, 1 / static_cast<double>(n));
    require(weights.size() == n && total(weights) > 0, "the rows need weights, and not all 0");
    return weights.vector() / total(weights);
  }

  double variance_of_mean(const Vector& terms) const {
    const Vector p = shares(terms.size());
    const double variance = p.dot((terms.array() - p.dot(terms)).square().matrix());
    return variance * design_effect(terms, weights, clusters, 1) /
           static_cast<double>(std::max<Index>(terms.size() - 1, 1));
  }
};

// The mean over n contexts of  t_i = sum_k weights(i, k) f(x_ik).
// X: (n K, d), with x_ik in row i K + k.  weights: (n, K).
//
// The variance is that of the fit. If the contexts are `sampled` from the population that is of
// interest, it also has their sampling variance.
inline Estimate mean_response(DualIV& model, MatrixView X, MatrixView weights,
                              const Population& rows, bool sampled,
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
  const Vector by_row = rows.shares(n);
  Vector shares(length(used));
  for (Index j = 0; j < length(used); ++j) {
    std::copy_n(X.row(used[j]).begin(), X.cols(), points.data() + j * X.cols());
    shares[j] = by_point[used[j]] * by_row[used[j] / weights.cols()];
  }
  const auto [mean, fit_variance] = model.combination(points, shares, execution);
  if (!sampled || n == 1) return Estimate::normal(mean, fit_variance);

  const Vector f = model.predict(points, execution);
  Vector terms = Vector::Zero(n);
  for (Index j = 0; j < length(used); ++j)
    terms[used[j] / weights.cols()] += by_point[used[j]] * f[j];
  return Estimate::normal(mean, fit_variance + rows.variance_of_mean(terms));
}

}  // namespace ivbandit::detail
