// Rewards as a likelihood over tensor features, given all that a round shows. A policy chooses by
// what it sees, so this regression is valid under any confounding. It is f itself only where there
// is none.
#pragma once

#include "ivbandit/evidence/log_share.hpp"
#include "ivbandit/evidence/rows/row_refit.hpp"
#include "ivbandit/model/scoring/tensor_reading.hpp"

namespace ivbandit::detail {

// Every reward updates the posterior at once. Refits choose features and variances anew.
class RowEvidence final : public Evidence {
 public:
  explicit RowEvidence(const LearnerSettings& settings);

  void follow(const Inputs& inputs);
  bool full() const { return record_.full(); }
  void add(const RewardedRound& round, Index arm, Posterior& posterior, ChangeWatch* watch);
  void adapt(const Adaptation& adaptation, const Posterior& posterior);

  // For a round of the past, when there is room. The posterior waits for a refit.
  void add_past(const PlayedRound& round, double reward) {
    record_.add(round, round.chosen, reward, false);
    has_unfitted_ = true;
  }

  // Live rewards can overrule a log with instruments or doses, and any other counts as rounds of
  // the past. If it is stopped, the evidence must not be used again.
  void add_log(Log log, Posterior& posterior, LogReader& learner, const Execution& execution);

  // Sums the small pieces of a log that wait for more.
  void sum_waiting(LogReader& learner, const Execution& execution);

  Due due(const Posterior& posterior, Occasion occasion) const;
  bool needs_draft(Occasion occasion) const;
  void pose(const Posterior& last, const FitRequest& request, Problem& problem, Steps& steps);

  // Turns the older half of the rows into sums.
  void pose_room(const Posterior& posterior, Problem& problem, Steps& steps);

  // For more rows of the log that it has been fitted to.
  void read_share(Log log, const Posterior& posterior, LogShare& share,
                  const Execution& execution) const;
  void add_share(const LogShare& share, const Posterior& posterior);

  Belief belief(const Posterior& posterior, const Execution& execution) {
    record_.catch_up();
    return belief_of(record_, posterior, execution);
  }

  const RowRecord& record() const { return record_; }

 private:
  friend struct Stored<RowEvidence>;

  bool is_contradicted(const Posterior& posterior) const {
    return tuning_.is_contradicted(record_, posterior);
  }

  // How far the live rewards have come from the last fit towards the next.
  double progress(const Posterior& posterior) const;

  // Whether the posterior is unfit to choose by until the next fit.
  bool must_fit_now(const Posterior& posterior) const {
    return has_unfitted_ || is_contradicted(posterior) || posterior.empty() ||
           needs_draft(Occasion::kEpoch);
  }
  bool wants_fit(const Posterior& posterior) const {
    return progress(posterior) >= 1 || sees_novelty(record_, *posterior.tensor);
  }

  void sum_log(const Log& log, LogReader& learner, const Execution& execution);

  // Empty unless the rows are enough for a first stage,
  std::optional<RowSums> sums_of_log(const Log& log, const Posterior& pilot,
                                     const Execution& execution) const;
  // or unless their arms are numbered.
  static std::optional<RowSums> sums_of_past(const Log& log, Posterior pilot,
                                             const Execution& execution);

  Index rank_;
  bool uses_instruments_;
  RowRecord record_;
  RowTuning tuning_;
  PastRounds waiting_;  // Small pieces of a log with instruments.
  const Log* announced_ =
      nullptr;           // The part of a log that the next fit must sum, while that is being read.
  Index fitted_at_ = 0;  // The live rewards that there were at the last fit.
  bool has_unfitted_ = false;
  Transient<TensorReading> reading_;
};

}  // namespace ivbandit::detail
