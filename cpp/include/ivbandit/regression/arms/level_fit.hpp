// Fits the effects of the levels to what the rest of the arm model leaves, one level at a time.
#pragma once

#include <map>

#include "ivbandit/regression/arms/arm_design.hpp"

namespace ivbandit::detail {

// For each group, the sum of its squared coefficients and how many of them the data determine.
struct GroupTallies {
  Vector squares = Vector::Zero(ArmGroups::kCount);
  Vector degrees = Vector::Zero(ArmGroups::kCount);

  void add(Index group, double coefficient, double determined) {
    squares[group] += coefficient * coefficient;
    degrees[group] += std::max(determined, 0.0);
  }
};

// A level has the effect  u + w_a  on arm a. Let that arm's rows have the precision W_a and the
// weighted sum of residuals R_a, and let w_a have the prior variance s. With  k_a = 1 / (1 + s
// W_a):
//
//   u = sum_a k_a R_a / (1 / its prior variance + sum_a k_a W_a),      w_a = s k_a (R_a - W_a u)
//
// Arms without a part of their own have s = 0, and so has a log, whose sums may be null.
// The residuals are kept up to date.
inline void fit_levels(const ArmDesign& design, const ArmSums& older, const PartSums* logged,
                       const Vector& weights, double shared_variance, Vector& residuals,
                       ArmPosterior& posterior, GroupTallies& tallies) {
  struct Sums {
    double weight = 0;
    double residual = 0;
  };
  const double s = posterior.own_level_variance;
  for (auto& [key, part] : posterior.own_parts) part.levels.variances.setConstant(s);
  std::map<ArmKey, Sums> own;
  for (Index l = 0; l < posterior.levels.means.size(); ++l) {
    own.clear();
    Sums all;
    if (older.features) all = {older.pooled.level_weights[l], older.pooled.level_sums[l]};
    for (const auto& [key, sums] : older.own) {
      if (sums.level_weights[l] > 0) own[key] = {sums.level_weights[l], sums.level_sums[l]};
    }
    for (const Index i : design.rows_of_level(l)) {
      const ArmKey key = design.rows().key(i);
      Sums& to = posterior.own_part(key) != nullptr ? own[key] : all;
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
      const double noise = posterior.own_parts.at(key).noise;
      sums = {sums.weight / noise, sums.residual / noise};
      all.weight += sums.weight / (1 + s * sums.weight);
      all.residual += sums.residual / (1 + s * sums.weight);
    }
    const double variance = posterior.levels.variances[l] = 1 / (1 / shared_variance + all.weight);
    const double u = posterior.levels.means[l] = variance * all.residual;
    tallies.add(ArmGroups::kSharedLevels, u, variance * all.weight);
    for (const auto& [key, sums] : own) {
      LevelEffects& effects = posterior.own_parts.at(key).levels;
      effects.variances[l] = s / (1 + s * sums.weight);
      effects.means[l] = effects.variances[l] * (sums.residual - sums.weight * u);
      const double share = effects.variances[l] * sums.weight;
      tallies.add(ArmGroups::kOwnLevels, effects.means[l], share * (1 - share * variance / s));
    }
    for (const Index i : design.rows_of_level(l)) residuals[i] -= design.effect(posterior, l, i);
  }
}

}  // namespace ivbandit::detail
