// Learns what each choice earns, given all that the round shows. A policy chooses by what it sees,
// so this regression is valid under any confounding. It is f itself only where there is none.
#pragma once

#include <optional>
#include <vector>

#include "ivbandit/learning/refit_task.hpp"
#include "ivbandit/model/scoring/tensor_reading.hpp"

namespace ivbandit::detail {

struct ArmSettings {
  std::optional<Response> response;  // Empty: its link follows the rewards.
  Index rank = 0;                    // The most landmarks.
  double half_life = kInfinity;
};

// Every reward updates the posterior at once. Refits choose features and variances anew.
//
// A long task is done a slice at a time, one for each reward that comes meanwhile. Those rewards
// are held back until it is done, so it depends on nothing that is not saved.
class ArmLearner {
 public:
  ArmLearner(const ArmSettings& settings, const InputLayout& inputs)
      : rank_(settings.rank), evidence_(inputs, settings.half_life) {
    fitted_.posterior.inputs = inputs;
    if (settings.response) fitted_.posterior.response() = *settings.response;
    if (!settings.response) fitted_.link_choice.emplace();
  }

  const ArmPosterior& posterior() const { return fitted_.posterior; }
  const RowRecord& evidence() const { return evidence_; }
  bool is_busy() const { return slices_ > 0; }

  // Comes before each add, and does the work that may take long. A caller who ends no epochs, or
  // who brings a very long batch, gets refits all the same.
  void prepare(const Execution& execution);

  void add(const PlayedRound& round, Index arm, double reward) {
    if (is_busy()) return hold(round, arm, reward);
    evidence_.note_offers(round);
    learn(round, arm, reward);
  }

  // Leaves no task half done, and no reward held back.
  void finish(const Execution& execution) {
    if (is_busy()) work(limits::kRounds, execution);
  }

  // For a round of the past. The posterior waits for a refit.
  void add_past(const PlayedRound& round, double reward, const Execution& execution);

  // For a log that live rewards can overrule. Live rounds must have no instruments. If it is
  // stopped, the learner must not be used again.
  void add_log(const Log& log, const Execution& execution);

  // Over more rows of the log that it has been fitted to. Empty if that fit does not suit them.
  std::optional<RowSums> sums_of(const Log& log, const Execution& execution) const;

  // If it is stopped, the learner must not be used again.
  void add_sums(const RowSums& sums, const RewardTally& rewards, const Execution& execution);

  // It may leave the learner busy.
  void refit(const Execution& execution);

  // What it believes, as rows that another model can learn from: the rounds that it kept, as often
  // as it takes to match its rewards, each earning its mean give or take the noise. It must
  // not read instruments.
  PastRounds as_log(const Execution& execution);

 private:
  friend struct Stored<ArmLearner>;

  // The mean and the variance of one reward.
  RewardSummary expected(Span<double> shown, Span<double> arm);

  bool is_contradicted() const { return fitted_.is_contradicted(evidence_); }

  void learn(const PlayedRound& round, Index arm, double reward);

  Span<double> instrument_of(const PlayedRound& round, Index arm) const {
    return evidence_.inputs().reads_instruments ? round.instrument(arm) : Span<double>();
  }

  // A held row is [context, action, any instrument, reward].
  Index held_columns() const {
    return evidence_.inputs().round_columns() + evidence_.inputs().arm_columns() + 1;
  }

  void hold(const PlayedRound& round, Index arm, double reward) {
    for (const Span<double> part : {round.context, round.actions[arm], instrument_of(round, arm)})
      held_.insert(held_.end(), part.begin(), part.end());
    held_.push_back(reward);
  }

  void release_held();
  void learn_log(const Log& log, const Execution& execution);
  void sum_log(const Log& log, const Execution& execution);

  // Returns the rows that stand for any logs, which must be summed at once.
  PastRounds restate_if_contradicted();

  // How far the live rewards have come from the last fit towards the next.
  double progress() const;

  bool wants_fit() const {
    return progress() >= 1 || sees_novelty(evidence_, *posterior().features);
  }
  // Whether the posterior is unfit to choose by in the meantime.
  bool must_fit_now() const {
    return has_unfitted_ || is_contradicted() || posterior().empty() || needs_draft();
  }
  // Features follow the last fit's slopes, so a fit on far more rows than that had is made twice.
  bool needs_draft() const;
  void start_room(const Execution& execution);

  void start(bool makes_room, const Execution& execution) {
    evidence_.catch_up();
    makes_room_ = makes_room;
    work(1, execution);
  }

  // Takes the task as far as so many slices go. If it is stopped, or was not at hand, it starts
  // again, and comes to the same.
  void work(Index slices, const Execution& execution);
  void end(RefitTask& task);

  void mark_fitted() {
    fitted_at_ = evidence_.live_rewards();
    has_unfitted_ = false;
  }

  // At once. While all rewards are equal there is nothing to fit, unless rows must be summed.
  void fit(const Execution& execution, bool even_if_equal = false);

  // Nothing changes if it throws.
  void fit_once(bool is_draft, const Execution& execution, const Log* log = nullptr);

  Index rank_;
  RowRecord evidence_;
  FittedArms fitted_;
  PastRounds waiting_;   // Small pieces of a log with instruments.
  Index fitted_at_ = 0;  // The live rewards that there were at the last fit.
  bool has_unfitted_ = false;

  // Of the task that is under way, if one is.
  Index slices_ = 0;
  bool makes_room_ = false;
  std::vector<double> held_;
  TaskInPlace in_place_;

  Transient<TensorReading> reading_;
};

}  // namespace ivbandit::detail
