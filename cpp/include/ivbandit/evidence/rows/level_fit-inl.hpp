#pragma once

#include <map>

#include "ivbandit/evidence/rows/level_fit.hpp"

namespace ivbandit::detail {

// What the older sums say of each level, by arm.
inline std::map<Index, std::map<ArmKey, LevelSum>> by_level(const RowDesign& design,
                                                            const RowSums& older,
                                                            const PartSums* logged) {
  std::map<Index, std::map<ArmKey, LevelSum>> levels;
  for (const auto& [level, rows] : design.rows_by_level()) levels.try_emplace(levels.end(), level);
  for (const auto& [key, sums] : older.own) {
    for (const auto& [level, own] : sums.levels) levels[level].emplace(key, own);
  }
  for (const PartSums* sums : {&older.pooled, logged}) {
    if (sums == nullptr) continue;
    for (const auto& [level, own] : sums->levels) levels.try_emplace(level);
  }
  return levels;
}

IVBANDIT_INLINE void fit_levels(const RowDesign& design, const RowSums& older,
                                const PartSums* logged, const Vector& weights, Vector& residuals,
                                Posterior& posterior, ModelFit& fit) {
  KeyedEffects& keyed = posterior.keyed;
  const double s = keyed.own_level_variance;
  const auto sum_in = [](const PartSums& sums, Index level) {
    const auto found = sums.levels.find(level);
    return found == sums.levels.end() ? LevelSum() : found->second;
  };
  // An effect that no row and no sum speaks of is forgotten.
  LevelEffects shared;
  std::map<ArmKey, LevelEffects> of_arms;
  for (auto& [level, own] : by_level(design, older, logged)) {
    LevelSum all = sum_in(older.pooled, level);
    const Span<Index> rows = design.rows_of_level(level);
    for (const Index i : rows) {
      LevelSum& to =
          !is_crossed(level) && keyed.own_part(design.arm(i)) != nullptr ? own[design.arm(i)] : all;
      residuals[i] += design.effect(posterior, level, i);
      to.weight += weights[i];
      to.sum += weights[i] * residuals[i];
    }
    all = {all.weight / posterior.noise, all.sum / posterior.noise};
    if (logged != nullptr) {
      const LevelSum past = sum_in(*logged, level);
      const double kept = 1 / (1 + posterior.trust->drift * keyed.level_variance * past.weight);
      all = {all.weight + kept * past.weight, all.sum + kept * past.sum};
    }
    for (auto& [key, sums] : own) {
      const double noise = keyed.own_parts.at(key).noise;
      sums = {sums.weight / noise, sums.sum / noise};
      all.weight += sums.weight / (1 + s * sums.weight);
      all.sum += sums.sum / (1 + s * sums.weight);
    }
    const double variance =
        1 / (1 / (is_crossed(level) ? keyed.crossed_variance : keyed.level_variance) + all.weight);
    const double u = variance * all.sum;
    shared.known.emplace_hint(shared.known.end(), level, Effect{u, variance});
    fit.tally(is_crossed(level) ? TensorBlocks::kCrossedLevels : TensorBlocks::kSharedLevels, u * u,
              variance * all.weight);
    for (auto& [key, sums] : own) {
      const double left = s / (1 + s * sums.weight);
      const double share = left * sums.weight;
      const double w = sums.sum = left * (sums.sum - sums.weight * u);
      std::map<Index, Effect>& known = of_arms[key].known;
      known.emplace_hint(known.end(), level, Effect{w, left});
      fit.tally(TensorBlocks::kOwnLevels, w * w, share * (1 - share * variance / s));
    }
    for (const Index i : rows) {
      const auto found = own.find(design.arm(i));
      residuals[i] -= u + (found == own.end() ? 0 : found->second.sum);
    }
  }
  keyed.levels = std::move(shared);
  for (auto& [key, part] : keyed.own_parts) part.levels = std::move(of_arms[key]);
}

}  // namespace ivbandit::detail
