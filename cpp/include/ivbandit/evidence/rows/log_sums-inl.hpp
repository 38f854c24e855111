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
  for (const RobustColumn& column : features.context.columns().dense) dense.push_back(column.index);
  if (!dense.empty()) rows.controls = log.contexts.matrix()(Eigen::indexing::all, dense);
  return rows;
}

IVBANDIT_INLINE FeaturedLog::FeaturedLog(const Log& log, Vector weights,
                                         const TensorFeatures& features, const Execution& execution)
    : features_(features),
      rows_(rows_of(log, std::move(weights), features)),
      first_stage_(first_stage_of(log, features)),
      control_(rows_, first_stage_, execution) {}

IVBANDIT_INLINE ControlledFit FeaturedLog::fit(const Posterior& units, const RowSums& earlier,
                                               const Vector& multiples) const {
  Model model = prior(units.usual_variances().cwiseProduct(multiples));
  if (earlier.features) model.sources.push_back(Source::exact(earlier.pooled.squares));
  return control_.fit(units, std::move(model));
}

IVBANDIT_INLINE ControlledRows FeaturedLog::rows_of(const Log& log, Vector weights,
                                                    const TensorFeatures& features) {
  const Index n = log.rewards.size();
  // A wild dose would bend the whole curve. Given v, leaving its row out biases nothing.
  for (Index i = 0; i < n && !features.doses.empty(); ++i)
    weights[i] *= features.doses.contains(log.actions_taken(i, 0)) ? 1 : 0;
  const Matrix Phi = features.context(log.contexts);
  return {features.paired(Phi, features.action(log.actions_taken)), log.rewards.vector(),
          std::move(weights),
          Phi.middleCols(1, features.context.count_of(AdaptiveFeatures::kLinear))};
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
  std::vector<Index> picks;
  std::vector<double> rewards, weights;
  for (Index i = 0; i < rows.size(); ++i) {
    const auto [count, mean, squares] = rows.rewards(i);
    const int copies = squares > 0 ? 2 : 1;
    for (int k = 0; k < copies; ++k) {
      picks.push_back(i);
      rewards.push_back(mean + (2 * k - 1) * std::sqrt(squares / count));
      weights.push_back(count / copies);
    }
  }
  const PastRounds past{
      rows.shown(picks), catalogue.rows(rows.keys(picks)), Span<double>(rewards).vector(), {}};
  return FeaturedLog(past.view(), Span<double>(weights).vector(), features, execution)
      .lead_of_logarithm();
}

IVBANDIT_INLINE RowSums sums_of(const ControlledFit& fit, const TensorFeaturesPtr& features,
                                Index rows) {
  return {features,
          {},
          {fit.information, static_cast<double>(rows), 0, fit.precisions,
           fit.precisions.cwiseProduct(fit.effects)}};
}

}  // namespace ivbandit::detail
