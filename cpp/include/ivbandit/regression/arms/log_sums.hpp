// What a log says about the arm model, by a control function if it has instruments.
#pragma once

#include <utility>
#include <vector>

#include "ivbandit/regression/arms/arm_sums.hpp"
#include "ivbandit/regression/control/control_function.hpp"

namespace ivbandit::detail {

// All of the context must be exogenous.
inline FirstStageRows first_stage_of(const Log& log, const ArmFeatures& features) {
  const Index n = log.rewards.size();
  FirstStageRows rows{RowMatrix(n, 0), RowMatrix(n, 0), RowMatrix(n, 0), Vector::Ones(n),
                      {log.contexts, features.levels()}};
  if (log.instruments.cols() == 0) return rows;
  rows.treatments = log.actions_taken.matrix();
  rows.instruments = log.instruments.matrix();
  std::vector<Index> dense;
  for (const RobustColumn& column : features.context.columns().dense) dense.push_back(column.index);
  if (!dense.empty()) rows.controls = log.contexts.matrix()(Eigen::indexing::all, dense);
  return rows;
}

// In the posterior's features and units. `earlier` holds the sums of other logs, and `multiples` is
// as in ArmVariances.
inline ControlledFit fit_log(const Log& log, const ArmPosterior& units, const ArmSums& earlier,
                             const Vector& multiples, const Execution& execution) {
  const ArmFeatures& features = *units.features;
  const Index n = log.rewards.size();
  const Matrix Phi = features.context(log.contexts.cols() > 0 ? log.contexts : MatrixView(nullptr, n, 0));
  ControlledRows rows{features.paired(Phi, features.action(log.actions_taken)), log.rewards.vector(),
                      Vector::Ones(n),
                      Phi.middleCols(1, features.context.count_of(AdaptiveFeatures::kLinear))};
  // A wild dose would bend the whole curve. Given v, leaving its row out biases nothing.
  for (Index i = 0; i < n && !features.doses.empty(); ++i)
    rows.weights[i] = features.doses.contains(log.actions_taken(i, 0)) ? 1 : 0;

  const Vector variances = units.usual_variances().cwiseProduct(multiples);
  Model prior;
  for (Index k = 0; k < features.pairs(); ++k)
    prior.groups.push_back({1, Variance::exactly(variances[features.group_of_pair(k)])});
  if (earlier.features) prior.sources.push_back(Source::exact(earlier.pooled.squares));
  const FirstStageRows first_stage = first_stage_of(log, features);
  return ControlFunction(rows, first_stage, execution).fit(units, std::move(prior));
}

// Unlike those of live rows, these sums have been divided by their noise.
inline ArmSums sums_of(const ControlledFit& fit, const ArmFeaturesPtr& features, Index rows) {
  return {features,
          {},
          {fit.information, static_cast<double>(rows), 0, fit.precisions,
           fit.precisions.cwiseProduct(fit.effects)}};
}

}  // namespace ivbandit::detail
