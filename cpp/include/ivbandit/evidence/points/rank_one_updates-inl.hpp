#pragma once

#include "ivbandit/evidence/points/rank_one_updates.hpp"
#include "ivbandit/linalg/rank_one.hpp"
#include "ivbandit/model/score_step.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Span<double> RankOneUpdates::cover(Posterior& posterior, const KernelChoice& choice,
                                                   Span<double> x) {
  auto [g, residual] = memo_.at(posterior, x);
  const auto& landmarks = posterior.features->map().landmarks();
  const Span<double> features = g.segment(1, g.size() - 1);
  if (landmarks && !choice.has_room(*landmarks) && residual > 0) {
    const double usual =
        std::min(kFeatureTuning.novel_multiple * usual_left_out_ + kFeatureTuning.novel_share,
                 (1 + usual_left_out_) / 2);
    uncovered_ =
        std::max(uncovered_ + residual / (residual + features.vector().squaredNorm()) - usual, 0.0);
  }
  if (!landmarks || !choice.lacks(features.vector(), residual)) return g;
  if (!choice.has_room(*landmarks)) {
    exact_ = false;
    return g;
  }
  Landmarks wider = *landmarks;
  wider.admit(as_row(x), features.vector(), residual);
  posterior.extend(shared(Features(FeatureMap(std::move(wider)))));
  return memo_.at(posterior, x).first;
}

IVBANDIT_INLINE std::pair<double, double> RankOneUpdates::observe(Posterior& posterior,
                                                                  Span<double> g, double reward) {
  auto loadings = loadings_.vector(g.size());
  write_loadings(posterior.root, g.begin(), loadings.data());
  const double variance = loadings.squaredNorm();
  const double before = posterior.centre + posterior.theta.dot(g.vector());
  const auto [step, weight, is_long] =
      ScoreStep::of(posterior, before, variance, reward, kTuning.longest_plain_step);
  if (is_long) drift_ = kInfinity;
  if (!frozen_) posterior.observe(loadings, step, weight, scratch_);
  if (frozen_ || !posterior.is_linear()) drift_ *= 1 + weight * variance;
  return {before, variance};
}

IVBANDIT_INLINE bool RankOneUpdates::refit_due(Index rewards, Index points) const {
  const auto fresh = static_cast<double>(rewards - fitted_at_);
  const bool affordable = fresh >= kTuning.least_new_share * static_cast<double>(points);
  return (drift_ > kTuning.drift_factor && affordable) || rewards >= 2 * fitted_at_ ||
         fresh * kTuning.refits_a_half_life > half_life_;
}

IVBANDIT_INLINE Eigen::Map<const Matrix> RankOneUpdates::as_row(Span<double> x) {
  return {x.begin(), 1, x.size()};
}

IVBANDIT_INLINE std::pair<Span<double>, double> RankOneUpdates::Memo::at(const Posterior& posterior,
                                                                         Span<double> x) {
  constexpr Index kMostPoints = 64;
  const Index p = 1 + posterior.features->size();
  if (features_ != posterior.features) {
    features_ = posterior.features;
    points_ = RowStore(x.size());
  }
  if (points_.size() == kMostPoints) points_.clear();
  const Index known = points_.size();
  const Index place = points_.intern(x);
  double* g = values_.matrix(p + 1, kMostPoints).col(place).data();
  if (place == known) {
    const FeatureMap& map = features_->map();
    Eigen::Map<Matrix> F(g + 1, 1, p - 1);
    map.transform(as_row(x), F);
    g[p] = map.depends_on_data() ? map.residuals(as_row(x), F)[0] : 0;
  }
  g[0] = posterior.constant;
  return {{g, p}, g[p]};
}

}  // namespace ivbandit::detail
