#pragma once

#include <memory>
#include <utility>

#include "ivbandit/evidence/rows/row_sums.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/substitution.hpp"
#include "ivbandit/model/tensor_tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void PartSums::merge(const PartSums& other) {
  if (other.squares.size() == 0) return;
  if (squares.size() == 0) *this = none(other.features());
  require(other.features() == features(), "the sums are of other features");
  squares += other.squares;
  merge_totals(other);
}

IVBANDIT_INLINE void PartSums::merge_totals(const PartSums& other) {
  rows += other.rows;
  within += other.within;
  for (const auto& [level, more] : other.levels) {
    LevelSum& own = levels.try_emplace(level, LevelSum{0, 0, more.age}).first->second;
    own = {own.weight + more.weight, own.sum + more.sum, std::min(own.age, more.age)};
  }
}

IVBANDIT_INLINE void PartSums::scale_levels(double of_weights, double of_sums) {
  for (auto& [level, own] : levels) {
    own.weight *= of_weights;
    own.sum *= of_sums;
  }
}

IVBANDIT_INLINE void PartSums::discount(double factor) {
  squares *= factor;
  rows *= factor;
  within *= factor;
  scale_levels(factor, factor);
}

IVBANDIT_INLINE void PartSums::scale_targets(double factor) {
  squares.rightCols<1>() *= factor;
  squares.bottomRows<1>() *= factor;
  within *= factor * factor;
  scale_levels(1, factor);
}

IVBANDIT_INLINE PartSums PartSums::carried(const Matrix& T, const Execution& execution) const {
  Matrix map = zeros(features() + 1, T.rows() + 1);
  map.topLeftCorner(features(), T.rows()) = T.transpose();
  map(features(), T.rows()) = 1;

  return {inner_products(map, product(squares, map, execution), execution), rows, within, levels};
}

IVBANDIT_INLINE void PartSums::integrate_out(const Vector& variances) {
  const Index D = features();
  const Vector roots = variances.cwiseSqrt();
  Matrix reach = roots.asDiagonal() * squares.topRows(D);
  Matrix precision = reach.leftCols(D) * roots.asDiagonal();
  precision.diagonal().array() += 1;
  solve_lower(definite_root(precision), reach);
  squares -= squares_of(reach);
}

IVBANDIT_INLINE double PartSums::residual_squares(const Vector& coefficients) const {
  Vector contrast(features() + 1);
  contrast << coefficients, -1;
  return within + std::max(product(squares, contrast).col(0).dot(contrast), 0.0);
}

// T with  new = T old,  as nearly as can be on these rows of both. The constant carries over
// exactly.
inline Matrix regression_map(const Matrix& old, const Matrix& next, const Execution& execution) {
  constexpr double kRidge = 1e-8;  // For each row. It only keeps the solve definite.
  Matrix squares = squares_of(old, execution);
  squares.diagonal().tail(old.cols() - 1).array() += kRidge * static_cast<double>(old.rows());
  Matrix slopes = inner_products(old, next, execution);
  solve_definite(definite_root(squares, execution), slopes);
  return slopes.transpose();
}

IVBANDIT_INLINE void RowSums::pool(ArmKey key, const Catalogue& catalogue) {
  const Vector psi = features->action(catalogue[catalogue.first_version(key)]).transpose();
  const PartSums sums = std::move(own.extract(key).mapped());
  const Index D = sums.features();
  const Index P = pooled.features();
  features->add_lifted_form(sums.squares, psi, pooled.squares);
  features->add_lifted(sums.squares.col(D), psi, pooled.squares.col(P));
  pooled.squares.row(P).head(P) = pooled.squares.col(P).head(P);
  mirror_lower(pooled.squares);
  pooled.squares(P, P) += sums.squares(D, D);
  pooled.merge_totals(sums);
}

IVBANDIT_INLINE void RowSums::age_levels() {
  std::vector<std::pair<Index, double>> ranks;
  each([&](PartSums& part) {
    for (auto& [level, own] : part.levels) ranks.emplace_back(own.age++, -own.weight);
  });
  if (length(ranks) <= kTensorTuning.most_effects) return;
  std::nth_element(ranks.begin(), ranks.begin() + kTensorTuning.most_effects, ranks.end());
  const std::pair<Index, double> first_dropped = ranks[kTensorTuning.most_effects];
  each([&](PartSums& part) {
    for (auto level = part.levels.begin(); level != part.levels.end();) {
      const bool stays = std::pair(level->second.age - 1, -level->second.weight) < first_dropped;
      level = stays ? std::next(level) : part.levels.erase(level);
    }
  });
}

IVBANDIT_INLINE void RowSums::plan_copy(RowSums& result, Steps& steps) const {
  result = {features, {}, pooled};
  for (const auto& arm : own)
    steps.then(Steps::kTouch * arm.second.squares.size(), [&] { result.own.insert(arm); });
}

IVBANDIT_INLINE void RowSums::plan_carry(const TensorFeaturesPtr& next, RowMatrix rounds,
                                         RowMatrix arms, RowSums& result, Steps& steps) const {
  struct Work {
    RowMatrix rounds, arms;
    Matrix old_phi = {}, phi = {}, T = {};
  };
  const auto work = std::make_shared<Work>(Work{std::move(rounds), std::move(arms)});
  const Index n = work->rounds.rows();
  const Index D = next->size();
  result = none(next);
  result.pooled.levels = pooled.levels;
  steps.then(n * features->context.cost(),
             [this, work] { work->old_phi = features->context(work->rounds); });
  steps.then(n * next->context.cost(), [next, work] { work->phi = next->context(work->rounds); });
  steps.then(2 * n * D * D, [work, &steps] {
    work->T = regression_map(work->old_phi, work->phi, steps.execution());
  });
  for (const auto& arm : own) {
    steps.then(2 * D * D * D, [work, &arm, &result, &steps] {
      result.own.emplace(arm.first, arm.second.carried(work->T, steps.execution()));
    });
  }
  if (pooled.is_empty()) return;
  steps.then(4 * n * next->pairs() * next->pairs(), [this, next, work, &result, &steps] {
    const Matrix T =
        regression_map(features->paired(work->old_phi, features->action(work->arms)),
                       next->paired(work->phi, next->action(work->arms)), steps.execution());
    result.pooled = pooled.carried(T, steps.execution());
  });
}

}  // namespace ivbandit::detail
