#pragma once

#include <utility>
#include <vector>

#include "ivbandit/evidence/rows/log_sums.hpp"

namespace ivbandit::detail {

// All of the context must be exogenous.
inline FirstStageRows first_stage_of(const Log& log, const TensorFeatures& features) {
  const Index n = log.rewards.size();
  FirstStageRows rows{RowMatrix(n, 0),
                      RowMatrix(n, 0),
                      RowMatrix(n, 0),
                      Vector::Ones(n),
                      {log.contexts, features.levels()}};
  if (log.instruments.cols() == 0) return rows;
  rows.treatments = log.actions_taken.matrix();
  rows.instruments = log.instruments.matrix();
  std::vector<Index> dense;
  for (const RobustColumn& column : features.context.columns().dense) {
    if (!is_keyed(column.index)) dense.push_back(column.index);
  }
  if (!dense.empty()) rows.controls = log.contexts.matrix()(Eigen::indexing::all, dense);
  return rows;
}

IVBANDIT_INLINE FeaturedLog::FeaturedLog(const Log& log, Vector weights,
                                         const TensorFeatures& features, const Execution& execution,
                                         Vector within)
    : features_(features),
      rows_(rows_of(log, std::move(weights), std::move(within), features)),
      first_stage_(first_stage_of(log, features)),
      control_(rows_, first_stage_, execution) {}

IVBANDIT_INLINE ControlledFit FeaturedLog::fit(const Posterior& units, const RowSums& earlier,
                                               const Vector& multiples) const {
  Model model = prior(units.usual_variances().cwiseProduct(multiples));
  if (earlier.features) model.sources.push_back(Source::exact(earlier.pooled.squares));
  return control_.fit(units, std::move(model));
}

IVBANDIT_INLINE ControlledRows FeaturedLog::rows_of(const Log& log, Vector weights, Vector within,
                                                    const TensorFeatures& features) {
  const Index n = log.rewards.size();
  // A wild dose would bend the whole curve. Given v, leaving its row out biases nothing.
  for (Index i = 0; i < n && !features.doses.empty(); ++i) {
    if (features.doses.contains(log.actions_taken(i, 0))) continue;
    weights[i] = 0;
    if (within.size() > 0) within[i] = 0;
  }
  const Matrix Phi = features.context(log.contexts);
  return {features.paired(Phi, features.action(log.actions_taken)), log.rewards.vector(),
          std::move(weights),
          Phi.middleCols(1, features.context.count_of(AdaptiveFeatures::kLinear)),
          std::move(within)};
}

IVBANDIT_INLINE Model FeaturedLog::prior(const Vector& variances) const {
  Model model;
  for (Index k = 0; k < features_.pairs(); ++k)
    model.blocks.push_back(
        {Variance::exactly(variances[features_.group_of_pair(k)]), Picks().run(k, 1)});
  return model;
}

IVBANDIT_INLINE double lead_of_logarithm(const RewardRows& rows, const Catalogue& catalogue,
                                         const TensorFeatures& features,
                                         const Execution& execution) {
  const Picks all = Picks().run(0, rows.size());
  PastRounds past{rows.shown(all), catalogue.rows(rows.versions(all)), Vector(rows.size()), {}};
  Vector counts(rows.size());
  Vector within(rows.size());
  for (const Index i : all) {
    past.rewards[i] = rows.rewards(i).mean;
    counts[i] = rows.rewards(i).count;
    within[i] = rows.rewards(i).squares;
  }
  return FeaturedLog(past.view(), std::move(counts), features, execution, std::move(within))
      .lead_of_logarithm();
}

IVBANDIT_INLINE RowSums sums_of(const ControlledFit& fit, const TensorFeaturesPtr& features,
                                Index rows) {
  RowSums sums{features, {}, {fit.information, static_cast<double>(rows)}};
  for (Index l = 0; l < fit.precisions.size(); ++l) {
    if (fit.precisions[l] > 0)
      sums.pooled.levels[features->levels()[l]] = {fit.precisions[l],
                                                   fit.precisions[l] * fit.effects[l]};
  }
  return sums;
}

}  // namespace ivbandit::detail
