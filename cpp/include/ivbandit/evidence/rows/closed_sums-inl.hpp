#pragma once

#include "ivbandit/evidence/rows/closed_sums.hpp"
#include "ivbandit/model/tensor_tuning.hpp"

namespace ivbandit::detail {

// The first coefficient is the level. `since` may be null.
inline PartSums weighed_part(PartSums closed, const PartSums* since, const Vector& variances,
                             double noise, const Execution& execution) {
  // Something is known to have changed. A level is cheap to learn again, and is doubted the most.
  constexpr Trust::Prior kOfLevel{0.15, 0.02, 0.08, 0.15, 0.5, 0.1};
  constexpr Trust::Prior kOfRest{0.3, 0.02, 0.08, 0.2, 0.3, 0.1};
  const Index P = variances.size();
  const Matrix live = since != nullptr ? Matrix(since->squares / noise) : zeros(P + 1, P + 1);
  const Vector level = Vector::Unit(P, 0);
  Vector rest = variances;
  rest[0] = 0;
  Matrix form = closed.squares / noise;
  Trust of_rest;
  if (P > 1) {
    of_rest = Trust::weighed(Trust{1, 1}.tempered(form, level, execution), live, variances, rest,
                             kOfRest, execution);
    form = of_rest.tempered(form, rest, execution);
  }
  const Trust of_level = Trust::weighed(form, live, variances, level, kOfLevel, execution);
  closed.squares = noise * of_level.tempered(form, level, execution);

  const double drift = (P > 1 ? of_rest : of_level).drift * kTensorTuning.category;
  for (auto& [key, own] : closed.levels) {
    const double kept = 1 / (1 + drift / noise * own.weight);
    own.weight *= kept;
    own.sum *= kept;
  }
  return closed;
}

IVBANDIT_INLINE void plan_weighing(const RowSums& closed, const RowSums& since,
                                   const Posterior& posterior, const Vector& of_blocks,
                                   RowSums& told, Steps& steps) {
  constexpr Index kFactors = 12;  // Weighing a part costs about as much as so many products.
  const TensorFeatures& features = *posterior.tensor;
  told = RowSums::none(posterior.tensor);
  Vector own(features.size());
  for (Index i = 0; i < own.size(); ++i) {
    const Index g = features.context.group_of(i);
    own[i] = of_blocks[TensorBlocks::own(g)] + of_blocks[TensorBlocks::shared(g, 0)];
  }
  for (const auto& arm : closed.own) {
    steps.then(kFactors * own.size() * own.size() * own.size(), [&, own] {
      const auto live = since.own.find(arm.first);
      told.own[arm.first] =
          weighed_part(arm.second, live != since.own.end() ? &live->second : nullptr, own,
                       posterior.keyed.own_parts.at(arm.first).noise, steps.execution());
    });
  }
  if (closed.pooled.is_empty()) return;
  const Index P = features.pairs();
  steps.then(kFactors * P * P * P, [&, P] {
    Vector shared(P);
    for (Index k = 0; k < P; ++k) shared[k] = of_blocks[features.group_of_pair(k)];
    told.pooled =
        weighed_part(closed.pooled, &since.pooled, shared, posterior.noise, steps.execution());
  });
}

}  // namespace ivbandit::detail
