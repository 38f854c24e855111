#pragma once

#include <memory>
#include <utility>

#include "ivbandit/evidence/rows/row_design.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE WorkingRows::WorkingRows(const RewardRows& rows, const Response& units,
                                         const Vector& scores)
    : weights(scores.size()), targets(scores.size()), within(scores.size()) {
  constexpr double kLeastWeight = 1e-6;  // A saturated score has none, and would run away.
  for (Index i = 0; i < scores.size(); ++i) {
    const auto [count, mean, squares] = rows.rewards(i);
    if (units.is_linear()) {
      weights[i] = count;
      targets[i] = (mean - units.centre) / units.scale;
      within[i] = squares / units.scale / units.scale;
      continue;
    }
    const double z = units.centre + scores[i];
    weights[i] = std::max(units.weight(z, count, count * mean), kLeastWeight * count);
    targets[i] = scores[i] + units.residual(z, count, count * mean) / weights[i];
    within[i] = squares / units.variance(scores[i]);
  }
}

IVBANDIT_INLINE RowDesign::RowDesign(const RewardRows& rows, Index count,
                                     const Catalogue& catalogue, TensorFeaturesPtr features,
                                     const std::set<ArmKey>& with_own_parts, Steps& steps)
    : rows_(rows),
      count_(count),
      features_(std::move(features)),
      steps_(steps),
      by_level_(features_->levels().size()) {
  for (Index i = 0; i < count; ++i) {
    Part& part = with_own_parts.count(rows.key(i)) > 0 ? own_[rows.key(i)] : pooled_;
    if (part.empty() || length(part.back().rows) == kRowsABlock) part.emplace_back();
    part.back().rows.push_back(i);
    for (Index l = 0; l < length(by_level_); ++l) {
      if (rows.shown(i)[features_->levels()[l]] != 0) by_level_[l].push_back(i);
    }
  }
  const Index cost = features_->context.cost();
  for (auto& [key, part] : own_) {
    for (Block& block : part)
      steps.then(length(block.rows) * cost,
                 [&] { block.design = features_->context(rows.shown(block.rows)); });
  }
  for (Block& block : pooled_) {
    steps.then(length(block.rows) * (cost + features_->action.cost()), [&] {
      block.design = features_->paired(features_->context(rows.shown(block.rows)),
                                       features_->action(catalogue.rows(rows.keys(block.rows))));
    });
  }
}

IVBANDIT_INLINE Vector RowDesign::smooth_scores(const Posterior& posterior) const {
  Vector result(count_);
  const auto write = [&](const Part& part, const Vector& coefficients) {
    for (const Block& block : part) result(block.rows) = product(block.design, coefficients).col(0);
  };
  write(pooled_, posterior.theta);
  for (const auto& [key, part] : own_) write(part, posterior.keyed.own_parts.at(key).mean);
  return result;
}

IVBANDIT_INLINE Vector RowDesign::level_scores(const Posterior& posterior) const {
  Vector result = Vector::Zero(count_);
  for (Index l = 0; l < length(by_level_); ++l) {
    for (const Index i : by_level_[l]) result[i] += effect(posterior, l, i);
  }
  return result;
}

IVBANDIT_INLINE void RowDesign::plan_sums(const WorkingRows& working, const RowSums& older,
                                          RowSums& sums) const {
  sums = {features_, {}, older.features ? older.pooled : RowSums::none(features_).pooled};
  for (const auto& arm : older.own)
    steps_.then(Steps::kTouch * arm.second.squares.size(), [&] { sums.own.insert(arm); });
  steps_.then([&] {
    plan_part(pooled_, features_->pairs(), working, sums.pooled);
    for (const auto& [key, part] : own_) plan_part(part, features_->size(), working, sums.own[key]);
  });
}

IVBANDIT_INLINE void RowDesign::set_targets(const Vector& weights, const Vector& targets,
                                            const RowSums& older, RowSums& sums) const {
  const Vector weighted = weights.cwiseProduct(targets);
  const auto set = [&](const Part& part, const PartSums* before, Matrix& squares) {
    const Index p = squares.rows() - 1;
    squares.col(p).setZero();
    if (before != nullptr) squares.col(p) = before->squares.col(p);
    for (const Block& block : part) {
      const Vector ours = weighted(block.rows);
      add_inner_products(block.design, ours, squares.col(p).head(p));
      squares(p, p) += ours.dot(Vector(targets(block.rows)));
    }
    squares.row(p).head(p) = squares.col(p).head(p);
  };
  set(pooled_, older.features ? &older.pooled : nullptr, sums.pooled.squares);
  for (const auto& [key, part] : own_) {
    const auto before = older.own.find(key);
    set(part, before == older.own.end() ? nullptr : &before->second, sums.own.at(key).squares);
  }
}

IVBANDIT_INLINE void RowDesign::plan_summary(const Posterior& posterior, const RowSums& older,
                                             RowSums& sums) const {
  const Vector scores = smooth_scores(posterior) + level_scores(posterior);
  plan_summary(posterior, {rows_, posterior, scores}, scores, older, sums);
}

IVBANDIT_INLINE void RowDesign::plan_summary(const Posterior& posterior, WorkingRows rows,
                                             const Vector& scores, const RowSums& older,
                                             RowSums& sums) const {
  const Vector levels = level_scores(posterior);
  const auto working = std::make_shared<const WorkingRows>(std::move(rows));
  plan_sums(*working, older, sums);
  steps_.then(cost_of_pass(), [this, levels, scores, working, &posterior, &older, &sums] {
    set_targets(working->weights, working->targets - levels, older, sums);
    for (Index l = 0; l < length(by_level_); ++l) {
      for (const Index i : by_level_[l]) {
        PartSums& to = own_.count(rows_.key(i)) > 0 ? sums.own.at(rows_.key(i)) : sums.pooled;
        to.level_weights[l] += working->weights[i];
        to.level_sums[l] +=
            working->weights[i] * (working->targets[i] - scores[i] + effect(posterior, l, i));
      }
    }
  });
}

IVBANDIT_INLINE void RowDesign::plan_part(const Part& part, Index p, const WorkingRows& working,
                                          PartSums& to) const {
  for (const Block& block : part) {
    const Index n = length(block.rows);
    steps_.then((n / 2 + Steps::kTouch) * p * p + Steps::kTouch * n * p, [this, p, &part, &block,
                                                                          &working, &to] {
      if (to.squares.size() == 0) to = PartSums::none(p, length(by_level_));
      const Vector roots = working.weights(block.rows).cwiseSqrt();
      auto squares = to.squares.topLeftCorner(p, p);
      if ((roots.array() == 1).all()) {
        add_lower_products(block.design, squares, steps_.execution());
      } else {
        add_lower_products(roots.asDiagonal() * block.design, squares, steps_.execution());
      }
      for (const Index i : block.rows) {
        to.rows += rows_.rewards(i).count;
        to.within += working.within[i];
      }
      if (&block == &part.back()) mirror_lower(squares);
    });
  }
}

}  // namespace ivbandit::detail
