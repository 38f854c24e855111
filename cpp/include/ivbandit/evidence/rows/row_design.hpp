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

// An item's features may change from row to row. Its own part then sees its rows at the mean of
// their psi, and the moves around that mean are a regression on theta alone, as in the within
// estimator of a panel. Each of the two takes the other's last fit from its targets, so they need a
// few passes. Older sums are of an item's first version.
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
  ArmKey arm(Index i) const { return arms_[i]; }
  const std::map<Index, std::vector<Index>>& rows_by_level() const { return by_level_; }
  Span<Index> rows_of_level(Index level) const {
    const auto found = by_level_.find(level);
    return found == by_level_.end() ? Span<Index>() : Span<Index>(found->second);
  }

  // The psi that stands for these rows of an item, and for so many older ones. It is empty if there
  // are none of these.
  Vector action_of(ArmKey key, double older_rows) const;
  bool has_moves() const { return has_moves_; }

  // A score is the sum of these two. The posterior must have these features and own parts.
  Vector smooth_scores(const Posterior& posterior) const;
  // Of the levels and the moves.
  Vector side_scores(const Posterior& posterior) const;
  bool has_sides() const { return !by_level_.empty() || has_moves_; }

  // That of a level in row i.
  double effect(const Posterior& posterior, Index level, Index i) const {
    const OwnPart* part = posterior.keyed.own_part(arms_[i]);
    return posterior.keyed.levels.sum({&level, 1}, 0).mean +
           (part != nullptr ? part->levels.sum({&level, 1}, 0).mean : 0);
  }

  // sums = older, and these rows with their weights. They need set_targets, and these rows say
  // nothing of the levels.
  void plan_sums(const WorkingRows& working, const RowSums& older, RowSums& sums) const;
  // The targets leave out the side scores at this posterior. Each item's become those at its part's
  // psi.
  void set_targets(const Vector& weights, const Vector& targets, const Posterior& posterior,
                   const RowSums& older, RowSums& sums) const;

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

  // The mean psi of an item's rows, that of its first version, and the rows' weight.
  struct Centre {
    Vector action, first;
    double rows = 0;
  };

  void find_moves(ArmKey key, const Part& part);
  bool has_theta(const Posterior& posterior) const {
    return posterior.theta.size() == features_->pairs();
  }
  // What each item's rows score more at their centre than at its first version, or else at its
  // part's psi.
  Vector drift_scores(const Posterior& posterior, bool from_first) const;
  void set_targets(const Vector& weights, const Vector& targets, const Vector& drifts,
                   const Posterior& posterior, const RowSums& older, RowSums& sums) const;
  void plan_part(const Part& part, Index p, const WorkingRows& working, PartSums& to) const;

  const RewardRows& rows_;
  const Catalogue& catalogue_;
  Index count_;
  TensorFeaturesPtr features_;
  Steps& steps_;
  std::map<ArmKey, Part> own_;
  Part pooled_, moves_;
  std::map<ArmKey, Centre> centres_;
  bool has_moves_ = false;  // Whether any of those items shows another version than its first.
  std::vector<ArmKey> arms_;
  std::map<Index, std::vector<Index>> by_level_;
};

}  // namespace ivbandit::detail
