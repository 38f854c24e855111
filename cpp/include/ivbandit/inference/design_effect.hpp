// How much less a log says than as many independent and equally weighted rows would.
#pragma once

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "ivbandit/estimators/dual_iv.hpp"
#include "ivbandit/inference/absorbed_effects.hpp"

namespace ivbandit::detail {

// Kish's design effect for the mean of some scores s with weights w, in a whole log:
//
//   (sum_i w_i^2 s_i^2  +  sum over pairs i != j in one cluster of  w_i s_i w_j s_j / share)
//   / (mean(w) sum_i w_i s_i^2).
//
// The rows given are that share of the log's, so they hold its square of the pairs.
inline double design_effect(const Vector& scores, Span<double> weights,
                            const std::vector<Levels>& clusters, double share) {
  const Vector w = weights.empty() ? Vector(Vector::Ones(scores.size())) : Vector(weights.vector());
  const Vector centred = scores.array() - w.dot(scores) / w.sum();
  const Vector terms = w.cwiseProduct(centred);
  double pairs = 0;
  for (const Levels& way : clusters) {
    require(way.size() == scores.size(), "the parts of the log differ in size");
    std::unordered_map<Index, double> sums;
    for (Index i = 0; i < terms.size(); ++i) sums[way[i]] += terms[i];
    double squares = 0;
    for (const auto& [cluster, sum] : sums) squares += sum * sum;
    pairs += std::max(squares - terms.squaredNorm(), 0.0);
  }
  const double independent = w.mean() * terms.dot(centred);
  return independent > 0 ? (terms.squaredNorm() + pairs / share) / independent : 1;
}

// What clusters and uneven weights cost a fit that takes its rows to be independent.
struct Dependence {
  double design_effect = 1;   // So many rows say as much of a slope as one independent row.
  double level_variance = 0;  // What the mean outcome's variance has beyond that.
};

// From a sample of a linear fit to so many rows.  stages: as LinearIV gives them.  cautions: that
// of each effect.
inline Dependence dependence_of(MatrixView stages, Span<double> weights,
                                const std::vector<Levels>& clusters, Span<double> cautions,
                                Index rows) {
  if (weights.empty() && clusters.empty()) return {};
  require(!cautions.empty() && stages.cols() == 2 * cautions.size() + 1 &&
              (weights.empty() || weights.size() == stages.rows()),
          "the parts of the log differ in size");
  const Matrix columns = stages.matrix();
  const Vector residuals = columns.col(columns.cols() - 1);
  const double caution = *std::max_element(cautions.begin(), cautions.end());
  const double share = static_cast<double>(stages.rows()) / static_cast<double>(rows);
  const auto effect_of = [&](const Vector& scores) {
    return caution * design_effect(scores, weights, clusters, share);
  };
  double slopes = 1;
  for (Index j = 0; j < cautions.size(); ++j)
    slopes = std::max(slopes, effect_of(columns.col(j).cwiseProduct(residuals)));
  const Vector w = weights.empty() ? Vector(Vector::Ones(stages.rows())) : Vector(weights.vector());
  const double variance = w.dot(residuals.cwiseAbs2()) / w.sum() / static_cast<double>(rows);
  return {slopes, std::max(effect_of(residuals) - slopes, 0.0) * variance};
}

// What a fit to a log is told beyond its rows.
struct LogModel {
  // The outcome is the units sold at a price. That sways the link which the first rows pick.
  static void expect_demand(DualIV& model) { model.least_lead_ = -kLeadAgainstDemand; }

  // The mean outcome over X has this much more variance than the fit knows of. It is added to that
  // of the score's level, until the model gets more rows.
  static void doubt_level(DualIV& model, MatrixView X, double variance,
                          const Execution& execution) {
    model.check_points(X);
    model.errors(execution);
    const double slope = model.slopes(model.inputs_(X).view().X, execution).mean();
    model.errors_->covariance(0, 0) += variance / (slope * slope);
  }
};

}  // namespace ivbandit::detail
