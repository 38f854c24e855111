// One fit of the arm model from start to end: its features, its link, its sums and its posterior.
#pragma once

#include <optional>
#include <utility>

#include "ivbandit/evidence/rows/link_choice.hpp"
#include "ivbandit/evidence/rows/row_expansion.hpp"
#include "ivbandit/evidence/rows/tensor_choice.hpp"

namespace ivbandit::detail {

// All that one fit hands to the next.
struct FittedArms {
  ArmPosterior posterior;
  ArmVariances variances;
  std::optional<LinkChoice> link_choice;  // Empty if the link is given.
  Index chosen_at = 0;  // The rewards that there were when its features were chosen.

  bool is_contradicted(const RowRecord& evidence) const {
    return link_choice && !posterior.empty() && LinkChoice::rule_out(evidence.signs(), posterior);
  }
};

// It changes nothing but itself. What it is given must stay as it is until its steps are taken.
class RowRefit {
 public:
  // A draft only serves to choose the next fit's features. `log` has just been announced, or is
  // null.
  RowRefit(const RowRecord& evidence, const FittedArms& last, Index rank, bool is_draft,
           const Log* log, Steps& steps);
  RowRefit(const RowRefit&) = delete;
  RowRefit& operator=(const RowRefit&) = delete;

  // Roughly, in multiply-adds, for a fit like this posterior's.
  static double cost(const ArmPosterior& posterior, Index rows);

  const ArmPosterior& posterior() const { return next_.posterior; }
  const RowSums& older() const { return older_; }

  void hand_over(FittedArms& fitted, RowRecord& evidence) {
    evidence.set_sums(std::move(older_), std::move(logged_));
    fitted = std::move(next_);
  }

 private:
  void plan_features();

  // The link, and the scores and sums that the fit starts from.
  void plan_start();

  // Of the kept rows. They matter only under a link.
  void plan_starting_scores();
  void plan_fit();
  void sum_log();
  void choose_power();

  // Carrying sums to new features loses a little, so once there are sums it takes a reason.
  bool wants_features() const;

  // The link, and the score from which others are measured, stay put once sums depend on them.
  ArmPosterior blank_posterior(Link link) const;

  // Each arm's noise and the levels' effects start from what they were.
  void inherit(ArmPosterior& next) const;

  const RowRecord& evidence_;
  const FittedArms& last_;
  const ArmPosterior& posterior_;  // The last one.
  bool is_draft_;
  const Log* log_;
  Steps& steps_;
  OwnArms own_;
  Capacity capacity_;

  TensorFeaturesPtr features_;
  FittedArms next_;
  RowSums older_, logged_;
  Vector scores_;  // Of the sample, and then of the kept rows.
  RewardRows sample_;
  std::optional<FeaturedLog> featured_;
  std::optional<RowDesign> design_;
  std::optional<ArmFit> fit_;
};

}  // namespace ivbandit::detail
