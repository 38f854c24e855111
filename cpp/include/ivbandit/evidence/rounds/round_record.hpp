// Live rounds as evidence under confounding: sums over all of them, and the latest ones whole.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "ivbandit/evidence/rounds/round_sums.hpp"
#include "ivbandit/evidence/settings.hpp"
#include "ivbandit/model/lengthscales.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

class RoundRecord {
 public:
  RoundRecord(ConfoundingSettings settings, double retention)
      : settings_(std::move(settings)), retention_(retention) {}

  void start(const Layout& layout) {
    roles_ = settings_.roles_for(layout);
    history_ = History(layout);
  }

  // If the history is full, catch_up must come first.
  void add(RewardedRound round);

  // Adds the latest rounds to the sums.
  void catch_up() {
    if (sums_ && unsummed_ > 0) sums_->add(history_, history_.size() - unsummed_);
    unsummed_ = 0;
  }

  // Whether the sums must be made anew even if the features of f stay as they are.
  bool outdated() const;

  // Whether the features leave out much more of the kernel than they used to, on the newest arms or
  // on all since the last refit.
  bool sees_novelty(const Features& features) const;

  // Makes the sums anew over these features of f. Rounds that are still in the history are summed
  // exactly, and what the others taught is carried over. The features of the noise read the columns
  // that are `used`, and `widens` says that those are more than before. Nothing changes if it
  // throws.
  void rebase(const FeaturesPtr& primal, const Picks& used, bool widens,
              const Execution& execution);

  // The history must be complete, so that nothing is lost.
  void discard_sums() { sums_.reset(); }

  // Up to `count` inputs of the arms on offer in that many of the latest rounds,
  Matrix offered(Index count, Index latest = limits::kRounds) const {
    return history_.offered_rows(std::max<Index>(history_.size() - latest, 0), count,
                                 roles_.layout.inputs(), Roles::write_input);
  }

  // and of the arms chosen.
  Matrix played(Index count) const;

  // Length scales should suit E[y | c, z, arm chosen]. That is the function that decisions rest on,
  // and it is at least as rough as f. The ridge is set later, by evidence that is valid under
  // confounding.
  std::optional<TuningProblem> tuning_problem() const;

  // The control function is tested each time that the rewards have doubled.
  bool control_test_due() const {
    return roles_.confounded_context &&
           rewards_ >= std::max(2 * tested_at_, kTuning.rounds_to_test_controls);
  }
  void record_control_test(double p_value) {
    controls_rejected_ =
        p_value < (controls_rejected_ ? kTuning.acquittal_level : kTuning.rejection_level);
    tested_at_ = rewards_;
  }
  bool controls_rejected() const { return controls_rejected_; }

  bool noncompliance() const { return noncompliance_; }
  // Of the rounds in the history.
  double declined_share() const;

  const ConfoundingSettings& settings() const { return settings_; }
  const Roles& roles() const { return roles_; }
  const History& history() const { return history_; }
  const std::optional<RoundSums>& sums() const { return sums_; }
  Index rewards() const { return rewards_; }

 private:
  friend struct Stored<RoundRecord>;

  // The sums of all rounds, less those of the rounds in the history.
  std::optional<RoundSums> sums_beyond_history(const Execution& execution) const;

  ConfoundingSettings settings_;
  double retention_;
  Roles roles_;
  History history_;
  std::optional<RoundSums> sums_;
  Index rewards_ = 0;
  Index unsummed_ = 0;   // The latest rounds, which are not in the sums yet.
  Index summed_at_ = 0;  // The rewards when the sums were last made anew,
  Index tested_at_ = 0;  // and when the control function was last tested.
  bool noncompliance_ = false;
  bool controls_rejected_ = false;
  std::vector<double> probabilities_;  // Working memory.
};

}  // namespace ivbandit::detail
