// Whole rounds and logs over a kernel's features, valid under confounding. They are posed as IV
// moments, or under a link as a control function. The posterior changes at refits only.
#pragma once

#include "ivbandit/evidence/kernel_choice.hpp"
#include "ivbandit/evidence/log_share.hpp"
#include "ivbandit/evidence/rounds/linked_rounds.hpp"

namespace ivbandit::detail {

class RoundEvidence final : public Evidence, public KernelPoints {
 public:
  explicit RoundEvidence(const LearnerSettings& settings);

  void follow(const Inputs& inputs);
  bool full() const { return live_.history().full(); }
  void add(const RewardedRound& round, Index arm, Posterior& posterior, ChangeWatch* watch);
  // Its moments cannot be told apart by arm, so it starts again from its logs and its latest
  // rounds.
  void adapt(const Adaptation& adaptation, const Posterior& posterior);

  // If it is stopped, the evidence must not be used again.
  void add_log(const Log& log, Posterior& posterior, LogReader& learner,
               const Execution& execution);

  Due due(const Posterior& posterior, Occasion occasion) const;
  void pose(const Posterior& last, const FitRequest& request, Problem& problem, Steps& steps);
  void pose_room(const Posterior& posterior, Problem& problem, Steps& steps);

  // Comes before any round or log.
  void inherit(Belief belief);

  // For more rows of the one log that it has, which is too long to keep.
  void read_share(const Log& log, LogShare& share, const Execution& execution) const;
  void add_share(const LogShare& share);

  const RoundRecord& live() const { return live_; }

  // 1 where the test does not apply. It is a test of the moments, whatever the link.
  double overidentification_p_value(const Posterior& posterior, const Execution& execution) const;

  Index rows() const override { return live_.rewards() + past_.rows(); }
  bool complete() const override { return live_.history().complete() && past_.complete(); }
  Matrix offered(Index count) const override {
    return live_.rewards() > 0 ? live_.offered(count) : Matrix(0, columns_);
  }
  Matrix played(Index count) const override {
    return live_.rewards() > 0 ? live_.played(count) : Matrix(0, columns_);
  }
  Picks used_columns() const override { return used_.picks(); }
  Matrix past(Index count, Index columns) const override { return past_.points(count, columns); }
  std::optional<TuningProblem> tuning_problem(const Posterior& posterior) const override;

 private:
  friend struct Stored<RoundEvidence>;

  bool has_link() const { return linked_ && linked_->has_link(); }
  LinkedRounds::Told told() const { return {live_, past_, features_}; }
  void count(Span<double> rewards);
  // Tells the watch of so many of the latest rounds.
  void report(Index count, const Posterior& posterior, ChangeWatch& watch);

  // Whether columns have been set that the features do not read.
  bool has_new_columns() const { return features_ && used_.spare() < unread_; }
  bool wants_features() const;

  // Moves the sums to new features if they need them, and returns whether they did. Nothing changes
  // if it throws.
  bool renew_features(const Posterior& last, const Execution& execution);

  // The pooled mean and deviation of the rewards.
  RewardUnits units(const Execution& execution);

  // The live rounds must have caught up. `corrected` is as in append_nuisance.
  Model moments(const RewardUnits& units, bool corrected, const Execution& execution);
  void pose_moments(const Posterior& last, const RewardUnits& units, bool renewed, Problem& problem,
                    const Execution& execution);

  // Returns whether the control function was tested just now, and failed.
  bool test_controls(const RewardUnits& units, const Execution& execution);

  // Tells the posterior of its nuisance coefficients, or takes them from it.
  void finish_moments(const RewardUnits& units, Problem& problem) const;

  LearnerSettings settings_;
  Regressor regressor_ = Regressor::kTaken;
  Index columns_ = 0;  // Of [context, action].
  RoundRecord live_;
  PastEvidence past_;
  std::optional<LinkedRounds> linked_;  // Empty if there can be no link.
  KernelChoice choice_;
  FeaturesPtr features_;  // Those that all sums are over.
  UsedColumns used_;
  Index unread_ = 0;  // The columns that were spare when those were chosen.
  Variances variances_;
  RewardSummary errors_;  // Those that a watch has been told of.
};

}  // namespace ivbandit::detail
