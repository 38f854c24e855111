#pragma once

#include <map>

#include "ivbandit/evidence/rows/level_fit.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void fit_levels(const RowDesign& design, const RowSums& older,
                                const PartSums* logged, const Vector& weights,
                                double shared_variance, Vector& residuals, Posterior& posterior,
                                ModelFit& fit) {
  struct Sums {
    double weight = 0;
    double residual = 0;
  };
  const double s = posterior.keyed.own_level_variance;
  for (auto& [key, part] : posterior.keyed.own_parts) part.levels.variances.setConstant(s);
  std::map<ArmKey, Sums> own;
  for (Index l = 0; l < posterior.keyed.levels.means.size(); ++l) {
    own.clear();
    Sums all;
    if (older.features) all = {older.pooled.level_weights[l], older.pooled.level_sums[l]};
    for (const auto& [key, sums] : older.own) {
      if (sums.level_weights[l] > 0) own[key] = {sums.level_weights[l], sums.level_sums[l]};
    }
    for (const Index i : design.rows_of_level(l)) {
      const ArmKey key = design.rows().key(i);
      Sums& to = posterior.keyed.own_part(key) != nullptr ? own[key] : all;
      residuals[i] += design.effect(posterior, l, i);
      to.weight += weights[i];
      to.residual += weights[i] * residuals[i];
    }
    all = {all.weight / posterior.noise, all.residual / posterior.noise};
    if (logged != nullptr) {
      const double weight = logged->level_weights[l];
      const double kept = 1 / (1 + posterior.trust->drift * shared_variance * weight);
      all = {all.weight + kept * weight, all.residual + kept * logged->level_sums[l]};
    }
    for (auto& [key, sums] : own) {
      const double noise = posterior.keyed.own_parts.at(key).noise;
      sums = {sums.weight / noise, sums.residual / noise};
      all.weight += sums.weight / (1 + s * sums.weight);
      all.residual += sums.residual / (1 + s * sums.weight);
    }
    const double variance = posterior.keyed.levels.variances[l] =
        1 / (1 / shared_variance + all.weight);
    const double u = posterior.keyed.levels.means[l] = variance * all.residual;
    fit.tally(TensorBlocks::kSharedLevels, u * u, variance * all.weight);
    for (const auto& [key, sums] : own) {
      LevelEffects& effects = posterior.keyed.own_parts.at(key).levels;
      effects.variances[l] = s / (1 + s * sums.weight);
      effects.means[l] = effects.variances[l] * (sums.residual - sums.weight * u);
      const double share = effects.variances[l] * sums.weight;
      fit.tally(TensorBlocks::kOwnLevels, effects.means[l] * effects.means[l],
                share * (1 - share * variance / s));
    }
    for (const Index i : design.rows_of_level(l)) residuals[i] -= design.effect(posterior, l, i);
  }
}

}  // namespace ivbandit::detail
