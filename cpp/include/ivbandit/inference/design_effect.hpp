// How much less a log says than as many independent and equally weighted rows would.
#pragma once

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "ivbandit/inference/absorbed_effects.hpp"
#include "ivbandit/regression/dual_iv.hpp"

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
