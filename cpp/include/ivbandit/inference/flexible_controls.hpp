// Controls that act through curves: a check for them, and predictions that take them out.
#pragma once

#include <map>
#include <vector>

#include "ivbandit/base/random.hpp"
#include "ivbandit/inference/absorbed_effects.hpp"
#include "ivbandit/kernels/adaptive_features.hpp"
#include "ivbandit/model/additive_regression.hpp"
#include "ivbandit/model/priors.hpp"
#include "ivbandit/model/solver.hpp"

namespace ivbandit::detail {

// Curves in single columns and pairs, and then a kernel for whatever those leave.
class FlexibleRegression {
 public:
  FlexibleRegression(MatrixView W, const Matrix& targets, const Vector& weights,
                     const Execution& execution)
      : additive_(W, targets, weights, execution) {
    constexpr Index kSampleRows = 1024;
    constexpr Index kLandmarks = 128;
    constexpr Index kSteps = 6;
    const RowMatrix sample = spread_sample(W, kSampleRows);
    features_ = {
        RobustColumns::without_levels(sample), sample, {}, {kLandmarks, kLandmarks}, execution};
    Matrix left = targets - additive_.nonlinear_part(W);
    means_ = left.colwise().mean();
    left.rowwise() -= means_.transpose();
    const Vector units = (left.colwise().norm() / std::sqrt(static_cast<double>(W.rows())))
                             .cwiseMax(1 / kLargestValue);
    Model model;
    model.targets = targets.cols();
    for (int g = 0; g < AdaptiveFeatures::kGroups; ++g) {
      model.append(features_.count_of(static_cast<AdaptiveFeatures::Group>(g)),
                   g <= AdaptiveFeatures::kLinear ? kPriors.first_group : kPriors.later_group);
    }
    const Matrix rows = side_by_side(features_(W), left * units.cwiseInverse().asDiagonal());
    model.sources.push_back({squares_of(weights.cwiseSqrt().asDiagonal() * rows, execution),
                             {},
                             weights.sum(),
                             kPriors.tuning_noise});
    coefficients_ = solve(model, {kSteps}, execution).mean * units.asDiagonal();
  }

  Matrix operator()(MatrixView W) const {
    return (additive_.nonlinear_part(W) + product(features_(W), coefficients_)).rowwise() +
           means_.transpose();
  }

 private:
  AdditiveRegression additive_;
  AdaptiveFeatures features_;
  Vector means_;
  Matrix coefficients_;
};

// Each row's targets as a fit to other rows predicts them from the controls W (Chernozhukov and
// others). Rows of one cluster stay together, unless `clusters` is empty.
inline RowMatrix cross_fitted(MatrixView W, const RowMatrix& targets, Span<double> weights,
                              Levels clusters, const Execution& execution) {
  constexpr Index kFolds = 5;
  constexpr Index kMostTrainingRows = 50'000;
  const Index n = W.rows();
  RowMatrix predicted = RowMatrix::Zero(n, targets.cols());
  parallel_for(execution, kFolds, [&](Index fold, const Execution& inner) {
    std::vector<Index> own, others;
    for (Index i = 0; i < n; ++i) {
      const auto turn =
          clusters.empty() ? static_cast<Index>(scramble(i) % kFolds) : clusters[i] % kFolds;
      (turn == fold ? own : others).push_back(i);
    }
    if (own.empty() || length(others) < 2) return;
    std::vector<Index> training = spread_rows(length(others), kMostTrainingRows);
    for (Index& row : training) row = others[row];
    Vector shares = Vector::Ones(length(training));
    if (!weights.empty()) shares = weights.vector()(training) / weights.vector()(training).mean();
    const FlexibleRegression fit(RowMatrix(W.matrix()(training, Eigen::indexing::all)),
                                 targets(training, Eigen::indexing::all), shares, inner);
    for_blocks(length(own), 4 * kBlockRows, [&](Index first, Index count) {
      inner.checkpoint();
      const std::vector<Index> block(own.begin() + first, own.begin() + first + count);
      predicted(block, Eigen::indexing::all) =
          fit(RowMatrix(W.matrix()(block, Eigen::indexing::all)));
    });
  });
  return predicted;
}

// The same beside absorbed effects. The two take turns at explaining the targets.
inline RowMatrix cross_fitted(MatrixView W, MatrixView targets, Span<double> weights,
                              Levels clusters, const AbsorbedEffects* absorbed,
                              const Execution& execution) {
  constexpr int kTurns = 3;
  require(W.rows() == targets.rows() && (clusters.empty() || clusters.size() == W.rows()) &&
              (weights.empty() || weights.size() == W.rows()),
          "the parts of the log differ in size");
  RowMatrix predicted = RowMatrix::Zero(targets.rows(), targets.cols());
  for (int turn = 0; turn < (absorbed != nullptr ? kTurns : 1); ++turn) {
    RowMatrix left = targets.matrix() - predicted;
    if (absorbed != nullptr) absorbed->remove(left.data(), left.cols(), execution);
    predicted = cross_fitted(W, RowMatrix(left + predicted), weights, clusters, execution);
  }
  return predicted;
}

// A slope is biased if the instruments and the outcome's residual follow the same curve of the
// controls. This is that bias, if it is beyond chance, and otherwise 0.
// W: (n, d).  fitted, residuals: (n), with the controls' lines taken out.
inline double bias_from_curves(MatrixView W, const Vector& fitted, const Vector& residuals,
                               Levels clusters, const Execution& execution) {
  constexpr double kChance = 3.3;  // In standard errors, which chance exceeds once in 1,000.
  const AdditiveRegression fit(W, fitted, Vector::Ones(W.rows()), execution);
  if (fit.is_linear()) return 0;
  const Vector terms = fit.nonlinear_part(W).col(0).cwiseProduct(residuals);
  std::map<Index, double> by_unit;
  for (Index i = 0; i < terms.size(); ++i) by_unit[clusters.empty() ? i : clusters[i]] += terms[i];
  double variance = 0;
  for (const auto& [unit, sum] : by_unit) variance += sum * sum;
  const bool clear = std::pow(terms.sum(), 2) > kChance * kChance * variance;
  return clear ? terms.sum() / fitted.squaredNorm() : 0;
}

}  // namespace ivbandit::detail
