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
      catalogue_(catalogue),
      count_(count),
      features_(std::move(features)),
      steps_(steps),
      arms_(count) {
  std::vector<Index> levels, categories;
  for (Index i = 0; i < count; ++i) {
    const ArmKey key = arms_[i] = catalogue.arm_of(rows.version(i));
    Part& part = with_own_parts.count(key) > 0 ? own_[key] : pooled_;
    if (part.empty() || length(part.back().rows) == kRowsABlock) part.emplace_back();
    part.back().rows.push_back(i);
    levels.clear();
    features_->context.columns().find_levels(rows.fixed(i), rows.pairs(i), levels);
    categories.clear();
    if (!levels.empty() && key != rows.version(i))
      features_->find_categories(catalogue[rows.version(i)], categories);
    for (const Index level : levels) {
      by_level_[level].push_back(i);
      for (const Index category : categories) by_level_[crossed(level, category)].push_back(i);
    }
  }
  const Index cost = features_->context.cost();
  for (auto& [key, part] : own_) {
    for (Block& block : part)
      steps.then(length(block.rows) * cost,
                 [&] { block.design = features_->context(rows.shown(block.rows)); });
    if (is_named(key) && features_->reads_actions())
      steps.then(features_->action.cost(), [this, key = key] { find_moves(key, own_.at(key)); });
  }
  for (Block& block : pooled_) {
    steps.then(length(block.rows) * (cost + features_->action.cost()), [&] {
      block.design =
          features_->paired(features_->context(rows.shown(block.rows)),
                            features_->action(catalogue.rows(rows.versions(block.rows))));
    });
  }
}

IVBANDIT_INLINE void RowDesign::find_moves(ArmKey key, const Part& part) {
  Centre& centre = centres_[key];
  const ArmKey first = catalogue_.first_version(key);
  bool moves = false;
  for (const Block& block : part) {
    for (const Index i : block.rows) {
      centre.rows += rows_.rewards(i).count;
      moves = moves || rows_.version(i) != first;
    }
  }
  centre.action = centre.first = features_->action(catalogue_[first]).transpose();
  if (!moves) return;
  has_moves_ = true;
  std::vector<Matrix> actions;
  centre.action.setZero();
  for (const Block& block : part) {
    const Matrix& Psi =
        actions.emplace_back(features_->action(catalogue_.rows(rows_.versions(block.rows))));
    for (Index k = 0; k < Psi.rows(); ++k)
      centre.action += rows_.rewards(block.rows[k]).count / centre.rows * Psi.row(k).transpose();
  }
  for (Index b = 0; b < length(part); ++b) {
    actions[b].rowwise() -= centre.action.transpose();
    moves_.push_back({part[b].rows, features_->paired(part[b].design, actions[b])});
  }
}

IVBANDIT_INLINE Vector RowDesign::action_of(ArmKey key, double older_rows) const {
  const auto found = centres_.find(key);
  if (found == centres_.end()) return {};
  const auto& [action, first, rows] = found->second;
  return action + older_rows / (older_rows + rows) * (first - action);
}

IVBANDIT_INLINE Vector RowDesign::smooth_scores(const Posterior& posterior) const {
  Vector result(count_);
  const auto write = [&](const Part& part, const Vector& coefficients) {
    for (const Block& block : part) result(block.rows) = product(block.design, coefficients).col(0);
  };
  write(pooled_, posterior.theta);
  for (const auto& [key, part] : own_) {
    const OwnPart& own = posterior.keyed.own_parts.at(key);
    write(part, own.action.size() == 0 || centres_.count(key) == 0
                    ? own.mean
                    : Vector(own.mean + features_->lowered(posterior.theta,
                                                           centres_.at(key).action - own.action)));
  }
  return result;
}

IVBANDIT_INLINE Vector RowDesign::side_scores(const Posterior& posterior) const {
  Vector result = Vector::Zero(count_);
  for (const Block& block : moves_) {
    if (has_theta(posterior)) result(block.rows) = product(block.design, posterior.theta).col(0);
  }
  for (const auto& [level, rows] : by_level_) {
    for (const Index i : rows) result[i] += effect(posterior, level, i);
  }
  return result;
}

IVBANDIT_INLINE Vector RowDesign::drift_scores(const Posterior& posterior, bool from_first) const {
  Vector result = Vector::Zero(count_);
  for (const auto& [key, centre] : centres_) {
    if (!has_moves_ || !has_theta(posterior)) break;
    const Vector drift = features_->lowered(
        posterior.theta,
        centre.action - (from_first ? centre.first : posterior.keyed.own_parts.at(key).action));
    for (const Block& block : own_.at(key))
      result(block.rows) = product(block.design, drift).col(0);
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
    plan_part(moves_, features_->pairs(), working, sums.pooled);
    for (const auto& [key, part] : own_) plan_part(part, features_->size(), working, sums.own[key]);
  });
}

IVBANDIT_INLINE void RowDesign::set_targets(const Vector& weights, const Vector& targets,
                                            const Posterior& posterior, const RowSums& older,
                                            RowSums& sums) const {
  set_targets(weights, targets, drift_scores(posterior, false), posterior, older, sums);
  if (!has_moves_ || !has_theta(posterior)) return;
  const Index D = features_->size();
  for (const auto& [key, centre] : centres_) {
    const auto found = older.own.find(key);
    if (found == older.own.end()) continue;
    const Matrix& before = found->second.squares;
    Matrix& squares = sums.own.at(key).squares;
    const Vector shift = features_->lowered(
        posterior.theta, posterior.keyed.own_parts.at(key).action - centre.first);
    const Vector pull = product(before.topLeftCorner(D, D), shift);
    squares.col(D).head(D) += pull;
    squares.row(D).head(D) = squares.col(D).head(D);
    squares(D, D) += shift.dot(2 * before.col(D).head(D) + pull);
  }
}

IVBANDIT_INLINE void RowDesign::set_targets(const Vector& weights, const Vector& targets,
                                            const Vector& drifts, const Posterior& posterior,
                                            const RowSums& older, RowSums& sums) const {
  const Vector shifted = targets - drifts;
  const Vector weighted = weights.cwiseProduct(shifted);
  const auto set = [&](const Part& part, const PartSums* before, Matrix& squares) {
    const Index p = squares.rows() - 1;
    squares.col(p).setZero();
    if (before != nullptr) squares.col(p) = before->squares.col(p);
    for (const Block& block : part) {
      const Vector ours = weighted(block.rows);
      add_inner_products(block.design, ours, squares.col(p).head(p));
      squares(p, p) += ours.dot(Vector(shifted(block.rows)));
    }
    squares.row(p).head(p) = squares.col(p).head(p);
  };
  set(pooled_, older.features ? &older.pooled : nullptr, sums.pooled.squares);
  for (const auto& [key, part] : own_) {
    const auto before = older.own.find(key);
    set(part, before == older.own.end() ? nullptr : &before->second, sums.own.at(key).squares);
  }
  if (moves_.empty()) return;
  // The own parts have the residuals' squares, so the moves add only what another theta would
  // change of them.
  const Index P = features_->pairs();
  Matrix& squares = sums.pooled.squares;
  const Vector residuals =
      has_theta(posterior) ? Vector(targets - smooth_scores(posterior)) : targets;
  for (const Block& block : moves_) {
    const Vector left = residuals(block.rows);
    const Vector within =
        has_theta(posterior) ? Vector(left + product(block.design, posterior.theta).col(0)) : left;
    const Vector own_weights = weights(block.rows);
    add_inner_products(block.design, Vector(own_weights.cwiseProduct(within)),
                       squares.col(P).head(P));
    squares(P, P) += own_weights.dot(within.cwiseAbs2() - left.cwiseAbs2());
  }
  squares.row(P).head(P) = squares.col(P).head(P);
}

IVBANDIT_INLINE void RowDesign::plan_summary(const Posterior& posterior, const RowSums& older,
                                             RowSums& sums) const {
  const Vector scores = smooth_scores(posterior) + side_scores(posterior);
  plan_summary(posterior, {rows_, posterior, scores}, scores, older, sums);
}

IVBANDIT_INLINE void RowDesign::plan_summary(const Posterior& posterior, WorkingRows rows,
                                             const Vector& scores, const RowSums& older,
                                             RowSums& sums) const {
  const Vector sides = side_scores(posterior);
  const auto working = std::make_shared<const WorkingRows>(std::move(rows));
  plan_sums(*working, older, sums);
  steps_.then(cost_of_pass(), [this, sides, scores, working, &posterior, &older, &sums] {
    set_targets(working->weights, working->targets - sides, drift_scores(posterior, true),
                posterior, older, sums);
    for (const auto& [level, rows] : by_level_) {
      for (const Index i : rows) {
        LevelSum& to =
            (!is_crossed(level) && own_.count(arms_[i]) > 0 ? sums.own.at(arms_[i]) : sums.pooled)
                .levels[level];
        to.weight += working->weights[i];
        to.sum +=
            working->weights[i] * (working->targets[i] - scores[i] + effect(posterior, level, i));
        to.age = 0;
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
      if (to.squares.size() == 0) to = PartSums::none(p);
      const Vector roots = working.weights(block.rows).cwiseSqrt();
      auto squares = to.squares.topLeftCorner(p, p);
      if ((roots.array() == 1).all()) {
        add_lower_products(block.design, squares, steps_.execution());
      } else {
        add_lower_products(roots.asDiagonal() * block.design, squares, steps_.execution());
      }
      for (const Index i : block.rows) {
        if (&part == &moves_) break;  // Own parts count these rows.
        to.rows += rows_.rewards(i).count;
        to.within += working.within[i];
      }
      if (&block == &part.back()) mirror_lower(squares);
    });
  }
}

}  // namespace ivbandit::detail
