// Kept rows in tensor features, sorted by the part that they inform.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "ivbandit/evidence/rows/row_sums.hpp"
#include "ivbandit/model/posterior.hpp"

namespace ivbandit::detail {

// Each row as an observation of its score:  target ~ N(score, noise / weight).
struct WorkingRows {
  Vector weights, targets, within;

  WorkingRows() = default;

  // Under a link that holds near these scores only.
  WorkingRows(const RewardRows& rows, const Response& units, const Vector& scores);
};

class RowDesign {
 public:
  // Of the first `count` rows, and ready once the steps that it plans have been taken. All that its
  // methods are given must outlive those steps.
  RowDesign(const RewardRows& rows, Index count, const Catalogue& catalogue,
            TensorFeaturesPtr features, const std::set<ArmKey>& with_own_parts, Steps& steps);
  RowDesign(const RowDesign&) = delete;
  RowDesign& operator=(const RowDesign&) = delete;

  // Of reading every feature of every row once.
  Index cost_of_pass() const { return Steps::kTouch * count_ * features_->size(); }
  Index size() const { return count_; }
  const RewardRows& rows() const { return rows_; }
  const std::vector<Index>& rows_of_level(Index level) const { return by_level_[level]; }

  // The scores, but for the levels. The posterior must have these features and own parts.
  Vector smooth_scores(const Posterior& posterior) const;
  Vector level_scores(const Posterior& posterior) const;

  // That of a level in row i.
  double effect(const Posterior& posterior, Index level, Index i) const {
    const OwnPart* part = posterior.keyed.own_part(rows_.key(i));
    return posterior.keyed.levels.means[level] + (part != nullptr ? part->levels.means[level] : 0);
  }

  // sums = older, and these rows with their weights. They need set_targets, and these rows say
  // nothing of the levels.
  void plan_sums(const WorkingRows& working, const RowSums& older, RowSums& sums) const;
  void set_targets(const Vector& weights, const Vector& targets, const RowSums& older,
                   RowSums& sums) const;

  // sums = older, and all that these rows say at this posterior.
  void plan_summary(const Posterior& posterior, const RowSums& older, RowSums& sums) const;

  // The same for working rows that were made at these scores.
  void plan_summary(const Posterior& posterior, WorkingRows rows, const Vector& scores,
                    const RowSums& older, RowSums& sums) const;

 private:
  static constexpr Index kRowsABlock = 384;  // Whole tiles of products, for every instruction set.

  struct Block {
    std::vector<Index> rows;
    Matrix design;
  };
  using Part = std::vector<Block>;

  void plan_part(const Part& part, Index p, const WorkingRows& working, PartSums& to) const;

  const RewardRows& rows_;
  Index count_;
  TensorFeaturesPtr features_;
  Steps& steps_;
  std::map<ArmKey, Part> own_;
  Part pooled_;
  std::vector<std::vector<Index>> by_level_;
};

}  // namespace ivbandit::detail
