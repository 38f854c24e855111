#pragma once

#include "ivbandit/evidence/points/point_record.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void PointRecord::start(Matrix offered) {
  tallies_ = Tallies(offered.cols());
  offered_ = std::move(offered);
}

IVBANDIT_INLINE void PointRecord::add(Span<double> x, double reward, bool live) {
  if (settings_.own_units && rewards_ == 0)
    origin_ = settings_.family.score(reward) - settings_.offset;
  const double retention = live ? retention_ : 1;
  newest_weight_ /= retention;
  tallies_.add(x, newest_weight_, newest_weight_ * reward);
  summary_.discount(retention);
  summary_.add(reward);
  ++rewards_;
}

IVBANDIT_INLINE void PointRecord::forget(double weight, double retention) {
  retention_ = retention;
  const double factor = std::min(weight / summary_.count, 1.0);
  catch_up();
  tallies_.discount(factor);
  // The spread of the rewards is their unit, which a single one cannot tell.
  summary_.discount(std::min(std::max(weight, kTuning.rewards_to_bound) / summary_.count, 1.0));
}

IVBANDIT_INLINE Likelihood PointRecord::add_to(Model& model, const Features& features,
                                               const std::optional<Matrix>& map) const {
  const double constant = settings_.prior.constant;
  std::optional<Tallies> carried;
  if (map) carried.emplace(tallies_).carry(*map);
  Source& earlier = model.sources.emplace_back((map ? *carried : tallies_).summary(model.size()));
  if (settings_.own_units && constant > 0) {  // The level's prior is centred on the mean reward.
    const double level = (settings_.family.score(summary_.mean) - offset()) / constant;
    earlier.normal(0, model.size()) += level / model.blocks[0].variance.value;
  }
  model.unit = error_scale();
  return likelihood(features, constant, tallies_.size());
}

IVBANDIT_INLINE std::optional<TuningProblem> PointRecord::tuning_problem(
    const Posterior& posterior) const {
  constexpr double kLeastWeight = 1e-12;  // A saturated score has none.
  if (tallies_.size() < kTuning.least_points_to_tune) return {};
  const Likelihood all = likelihood(*posterior.features, posterior.constant, tallies_.size());
  const Vector z = all.scores(posterior.theta);
  const std::vector<Index> picks = spread_rows(z.size(), kTuning.rows);
  Vector weights(length(picks));
  Vector targets(length(picks));
  for (Index i = 0; i < length(picks); ++i) {
    const Index a = picks[i];
    weights[i] = std::max(all.counts[a] * all.family.expected_weight(z[a]), kLeastWeight);
    targets[i] = z[a] + all.family.residual(z[a], all.counts[a], all.sums[a]) / weights[i];
  }
  const RowSpace space(weights);
  return TuningProblem{
      spread_sample(tallies_.points(), kTuning.rows),
      {space, space((targets.array() - targets[0]) / error_scale()), Variance::exactly(1)},
      kTuning.optimist_firmness};
}

IVBANDIT_INLINE void PointRecord::set_offered(Matrix offered) { offered_ = std::move(offered); }

}  // namespace ivbandit::detail
