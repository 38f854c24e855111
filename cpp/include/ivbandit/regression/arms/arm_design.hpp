// Kept rows in the arm model's features, sorted by the part that they inform.
#pragma once

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "ivbandit/regression/arms/arm_sums.hpp"

namespace ivbandit::detail {

// Each row as an observation of its score:  target ~ N(score, noise / weight).
struct WorkingRows {
  Vector weights, targets, within;

  // Under a link that holds near these scores only.
  WorkingRows(const RewardRows& rows, const Response& units, const Vector& scores)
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
};

class ArmDesign {
 public:
  // Of the first `count` rows. All of these must outlive it.
  ArmDesign(const RewardRows& rows, Index count, const Catalogue& catalogue,
            ArmFeaturesPtr features, const std::set<ArmKey>& with_own_parts,
            const Execution& execution)
      : rows_(rows),
        count_(count),
        features_(std::move(features)),
        by_level_(features_->levels().size()) {
    for (Index i = 0; i < count; ++i) {
      (with_own_parts.count(rows.key(i)) > 0 ? own_[rows.key(i)] : pooled_).rows.push_back(i);
      for (Index l = 0; l < length(by_level_); ++l) {
        if (rows.shown(i)[features_->levels()[l]] != 0) by_level_[l].push_back(i);
      }
    }
    const auto fill = [&](Part& part, bool paired) {
      part.design.resize(length(part.rows), paired ? features_->pairs() : features_->size());
      for_blocks(length(part.rows), kBlockRows, [&](Index first, Index size) {
        execution.checkpoint();
        const std::vector<Index> block(&part.rows[first], &part.rows[first] + size);
        const Matrix Phi = features_->context(rows.shown(block));
        part.design.middleRows(first, size) =
            paired ? features_->paired(Phi, features_->action(catalogue.rows(rows.keys(block))))
                   : Phi;
      });
    };
    for (auto& [key, part] : own_) fill(part, false);
    fill(pooled_, true);
  }

  Index size() const { return count_; }
  const RewardRows& rows() const { return rows_; }
  const std::vector<Index>& rows_of_level(Index level) const { return by_level_[level]; }

  // The scores, but for the levels. The posterior must have these features and own parts.
  Vector smooth_scores(const ArmPosterior& posterior) const {
    Vector result(count_);
    result(pooled_.rows) = product(pooled_.design, posterior.shared).col(0);
    for (const auto& [key, part] : own_)
      result(part.rows) = product(part.design, posterior.own_parts.at(key).mean).col(0);
    return result;
  }

  Vector level_scores(const ArmPosterior& posterior) const {
    Vector result = Vector::Zero(count_);
    for (Index l = 0; l < length(by_level_); ++l) {
      for (const Index i : by_level_[l]) result[i] += effect(posterior, l, i);
    }
    return result;
  }

  // That of a level in row i.
  double effect(const ArmPosterior& posterior, Index level, Index i) const {
    const OwnPart* part = posterior.own_part(rows_.key(i));
    return posterior.levels.means[level] + (part != nullptr ? part->levels.means[level] : 0);
  }

  // Sums with these weights. They need set_targets, and say nothing of the levels.
  ArmSums weighted(const WorkingRows& working, const Execution& execution) const {
    ArmSums sums = ArmSums::none(features_);
    for (const auto& [key, part] : own_)
      sums.own.emplace(key, PartSums::none(features_->size(), length(by_level_)));
    each_part(sums, [&](const Part& part, PartSums& to) {
      const Index p = to.features();
      const Vector roots = working.weights(part.rows).cwiseSqrt();
      for_blocks(roots.size(), 4 * kBlockRows, [&](Index first, Index size) {
        add_lower_products(
            roots.segment(first, size).asDiagonal() * part.design.middleRows(first, size),
            to.squares.topLeftCorner(p, p), execution);
      });
      mirror_lower(to.squares);
      for (const Index i : part.rows) {
        to.rows += rows_.rewards(i).count;
        to.within += working.within[i];
      }
    });
    return sums;
  }

  void set_targets(const Vector& weights, const Vector& targets, ArmSums& sums) const {
    const Vector weighted = weights.cwiseProduct(targets);
    each_part(sums, [&](const Part& part, PartSums& to) {
      const Index p = to.features();
      const Vector ours = weighted(part.rows);
      to.squares.col(p).head(p) = inner_products(part.design, ours);
      to.squares.row(p).head(p) = to.squares.col(p).head(p);
      to.squares(p, p) = ours.dot(Vector(targets(part.rows)));
    });
  }

  // All that the rows say, at this posterior.
  ArmSums summary(const ArmPosterior& posterior, const Execution& execution) const {
    const Vector levels = level_scores(posterior);
    const Vector scores = smooth_scores(posterior) + levels;
    const WorkingRows working(rows_, posterior, scores);
    ArmSums sums = weighted(working, execution);
    set_targets(working.weights, working.targets - levels, sums);
    for (Index l = 0; l < length(by_level_); ++l) {
      for (const Index i : by_level_[l]) {
        const auto found = sums.own.find(rows_.key(i));
        PartSums& to = found == sums.own.end() ? sums.pooled : found->second;
        to.level_weights[l] += working.weights[i];
        to.level_sums[l] +=
            working.weights[i] * (working.targets[i] - scores[i] + effect(posterior, l, i));
      }
    }
    return sums;
  }

 private:
  struct Part {
    std::vector<Index> rows;
    Matrix design;
  };

  template <typename Visit>
  void each_part(ArmSums& sums, const Visit& visit) const {
    visit(pooled_, sums.pooled);
    for (const auto& [key, part] : own_) visit(part, sums.own.at(key));
  }

  const RewardRows& rows_;
  Index count_;
  ArmFeaturesPtr features_;
  std::map<ArmKey, Part> own_;
  Part pooled_;
  std::vector<std::vector<Index>> by_level_;
};

}  // namespace ivbandit::detail
