// Poses one fit over tensor features: its features, its link, its sums and its model.
#pragma once

#include <optional>

#include "ivbandit/evidence/evidence.hpp"
#include "ivbandit/evidence/rows/log_sums.hpp"
#include "ivbandit/evidence/rows/row_belief.hpp"
#include "ivbandit/evidence/rows/row_expansion.hpp"
#include "ivbandit/evidence/rows/tensor_choice.hpp"

namespace ivbandit::detail {

// All that one fit hands to the next, beside its posterior.
struct RowTuning {
  RowVariances variances;
  bool picks_link = true;  // False if a family is given.
  Index chosen_at = 0;     // The rewards that there were when the features were chosen,
  Index compared_at = 0;   // and when the logarithm was last compared with the identity.

  Index weighed_at = 0;  // The live rewards when the blocks were last weighed, plus any respite,

  bool had_windfall = false;  // and whether one since then calls for a trial of all.

  bool is_contradicted(const RowRecord& record, const Posterior& posterior) const {
    return picks_link && !posterior.empty() && LinkRule::rules_out(record.signs(), posterior);
  }
};

// It changes nothing but itself and the problem. What it is given must stay as it is until the
// problem has been solved.
class RowRefit {
 public:
  // `log` has just been announced to the record, or is null. It `reads_log` if rows
  // of any log have come since the last fit.
  RowRefit(const RowRecord& record, const Posterior& last, const RowTuning& tuning, Index rank,
           bool is_draft, bool reads_log, const Log* log, Problem& problem, Steps& steps);
  RowRefit(const RowRefit&) = delete;
  RowRefit& operator=(const RowRefit&) = delete;

  // Roughly, in multiply-adds, for a fit like this posterior's.
  static double cost(const Posterior& posterior, Index rows);

  // Once the fit has been adopted. Varied contexts do some of the exploring, but a few that each
  // have their own coefficient are just so many bandits without a context. That matters for clicks,
  // which get no floor.
  void allow_for_few_contexts();

  void hand_over(RowRecord& record, RowTuning& tuning) {
    // A log that has had a draft is summed again, in better features.
    if (!is_draft_ || log_ == nullptr)
      record.set_sums(std::move(older_), std::move(logged_), std::move(closed_));
    if (std::exchange(tuning_.variances.is_clear, false) && tuning_.variances.are_all_on())
      tuning_.weighed_at += (kTensorTuning.respite - 1) * record.since_change();
    tuning = std::move(tuning_);
  }

 private:
  // Whether it is time to weigh the blocks.
  bool is_weighing_due() const;

  // The last fit's scores of the sample.
  void plan_scores();
  // Switches the blocks on again if the residuals of the sample call for that.
  void plan_screen();
  void plan_features();
  void drop_flat_columns(const Relevance& relevance);

  // The link, and the scores and sums that the fit starts from.
  void plan_start();

  // Of the kept rows. They matter only under a link.
  void plan_starting_scores();

  // The record's sums in the new features, own parts and units.
  void plan_sums();

  // Makes the older sums of those from before a change.
  void plan_weighing();
  void pose();
  void pose_model();
  void sum_log();
  void choose_power();

  // Numbered arms keep the identity, which serves them as well and ignores any offset. Arms with
  // features take the logit for purchases. A dose also takes the logarithm for amounts, unless the
  // identity fits them better, which is tested each time that the rewards have doubled.
  Link best_link();

  // Carrying sums to new features loses a little, so once there are sums it takes a reason.
  bool wants_features() const;

  // The link, and the score from which others are measured, stay put once sums depend on them,
  // unless rewards rule them out.
  void start_posterior();

  // Each arm's noise and the levels' effects start from what they were.
  void inherit();

  const RowRecord& record_;
  const Posterior& last_;
  bool is_draft_;
  bool reads_log_;
  bool is_contradicted_;
  const Log* log_;
  Problem& problem_;
  Posterior& next_;
  Steps& steps_;
  RowTuning tuning_;
  OwnArms own_;
  Capacity capacity_;
  TensorFeaturesPtr features_;

  RowSums older_, logged_, closed_, since_;
  Vector block_variances_;
  bool weighs_ = false;
  bool is_novel_ = false;
  bool has_revived_ = false;  // Whether blocks have just been switched on again.
  Vector scores_;             // Of the sample, and then of the kept rows.
  RewardRows sample_;
  std::optional<FeaturedLog> featured_;
  std::optional<RelinkedSums> relinked_;
  std::optional<RowDesign> design_;
};

}  // namespace ivbandit::detail
