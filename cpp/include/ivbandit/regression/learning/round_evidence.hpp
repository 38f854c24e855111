// Live rounds as evidence under confounding: sums over all of them, and the latest ones whole.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "ivbandit/evidence/round_sums.hpp"
#include "ivbandit/evidence/two_coins.hpp"
#include "ivbandit/regression/lengthscales.hpp"

namespace ivbandit::detail {

struct ConfoundingSettings {
  // Without instruments, the arm taken passes for the arm chosen, and logs are trusted.
  bool uses_instruments = true;
  Confounding confounding = Confounding::kContext;
  std::optional<std::vector<Index>> exogenous;  // Sorted, and each column once.
  std::optional<Kernel> dual_kernel;

  bool by_arm() const { return confounding == Confounding::kArm; }

  Roles roles_for(const Layout& layout) const {
    Roles roles(layout, confounding, exogenous);
    if (!uses_instruments) roles.confounded_arms = roles.confounded_context = false;
    return roles;
  }

  void check_context(const Layout& layout) const {
    for (const Index column : exogenous.value_or(std::vector<Index>())) {
      require(column >= 0 && column < layout.context, "exogenous names column ", column,
              " but the context has ", layout.context, " columns, numbered from 0");
    }
  }

  void check_instruments(const Layout& layout, Index arms) const {
    if (!uses_instruments || layout.instrument == 0) return;
    require(arms == 1 || layout.instruments_by_arm == by_arm(),
            by_arm() ? "with confounded arms, each arm needs its own row of instruments"
                     : "got an instrument for each arm, which needs confounding set to arm");
    if (dual_kernel) dual_kernel->check(roles_for(layout).dual_columns());
  }
};

class RoundEvidence {
 public:
  RoundEvidence(ConfoundingSettings settings, double retention)
      : settings_(std::move(settings)), retention_(retention) {}

  void start(const Layout& layout) {
    roles_ = settings_.roles_for(layout);
    history_ = History(layout);
  }

  // If the history is full, catch_up must come first.
  void add(RewardedRound round) {
    if (!settings_.uses_instruments) round.chosen = round.taken;
    if (roles_.confounded_context) {
      const double uniform = unit_interval(scramble(rewards_));
      round.probabilities = second_coin(round.probabilities, round.chosen, uniform, probabilities_);
    }
    history_.add(round);
    noncompliance_ = noncompliance_ || round.taken != round.chosen;
    ++rewards_;
    ++unsummed_;
  }

  // Adds the latest rounds to the sums.
  void catch_up() {
    if (sums_ && unsummed_ > 0) sums_->add(history_, history_.size() - unsummed_);
    unsummed_ = 0;
  }

  // Whether the sums must be made anew even if the features of f stay as they are.
  bool outdated() const {
    if (!sums_) return rewards_ > 0;
    const bool unsettled = summed_at_ < kTuning.settled_rows && history_.complete();
    return noncompliance_ != sums_->features().noncompliance ||
           (unsettled && rewards_ >= 2 * summed_at_);
  }

  // Whether the features leave out much more of the kernel than they used to, on the newest arms or
  // on all since the last refit.
  bool sees_novelty(const Features& features) const {
    const auto novel_in = [&](Index latest) {
      const Matrix X = offered(kTuning.offered_rows, latest);
      const Matrix F = features.map()(X);
      const double left = features.map().residuals(X, F).mean();
      const double whole = left + features.map().explained(F).mean();
      return left >
             kTuning.novel_multiple * features.usual_residual() + kTuning.novel_share * whole;
    };
    return rewards_ > 0 && features.map().depends_on_data() &&
           (novel_in(kTuning.newest_rounds) ||
            (unsummed_ > kTuning.offered_rows && novel_in(unsummed_)));
  }

  // Makes the sums anew over these features of f. Rounds that are still in the history are summed
  // exactly, and what the others taught is carried over. Nothing changes if it throws.
  void rebase(const FeaturesPtr& primal, const Execution& execution) {
    if (rewards_ == 0) return;
    const bool flexible = primal->map().landmarks().has_value();
    const RoundFeatures features{
        primal,
        history_.complete()
            ? NoiseFeatures::choose(roles_, history_, settings_.dual_kernel, flexible)
            : sums_->features().noise,
        noncompliance_};
    RoundSums sums(features, retention_);
    sums.add(history_, 0, execution);
    if (const auto older = sums_beyond_history(execution))
      sums.merge(older->carried_to(features, execution));
    sums_ = std::move(sums);
    summed_at_ = rewards_;
    unsummed_ = 0;
  }

  // The history must be complete, so that nothing is lost.
  void discard_sums() { sums_.reset(); }

  // Up to `count` inputs of the arms on offer in that many of the latest rounds,
  Matrix offered(Index count, Index latest = limits::kRounds) const {
    return history_.offered_rows(std::max<Index>(history_.size() - latest, 0), count,
                                 roles_.layout.inputs(), Roles::write_input);
  }

  // and of the arms chosen.
  Matrix played(Index count) const {
    const std::vector<Index> picks = spread_rows(history_.size(), count);
    Matrix X(length(picks), roles_.layout.inputs());
    MatrixOut out(X);
    for (Index i = 0; i < X.rows(); ++i)
      Roles::write_input(history_[picks[i]], history_[picks[i]].chosen, out, i);
    return X;
  }

  // Length scales should suit E[y | c, z, arm chosen]. That is the function that decisions rest on,
  // and it is at least as rough as f. The ridge is set later, by evidence that is valid under
  // confounding.
  std::optional<TuningProblem> tuning_problem() const {
    constexpr Index kRowsAnInstrument = 4;  // With fewer, the instruments would explain all of y.
    if (rewards_ < kTuning.least_rounds_to_tune) return {};
    const std::vector<Index> picks = spread_rows(history_.size(), kTuning.rows);
    const Index n = length(picks);
    const bool controlled = (roles_.confounded_context || roles_.confounded_arms) &&
                            kRowsAnInstrument * roles_.layout.instrument < n;
    Matrix instruments(n, controlled ? roles_.layout.instrument : 0);
    Vector y(n);
    for (Index i = 0; i < n; ++i) {
      const RewardedRound round = history_[picks[i]];
      if (controlled) instruments.row(i) = round.instrument(round.chosen).vector();
      y[i] = round.reward;
    }
    const RowSpace space(Vector::Ones(n), instruments.rowwise() - instruments.row(0));
    return TuningProblem{played(kTuning.rows), {space, space.standardised(y)}};
  }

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
  double declined_share() const {
    double declined = 0;
    for (Index i = 0; i < history_.size(); ++i)
      declined += history_[i].taken != history_[i].chosen ? 1 : 0;
    return declined / static_cast<double>(history_.size());
  }

  const ConfoundingSettings& settings() const { return settings_; }
  const Roles& roles() const { return roles_; }
  const History& history() const { return history_; }
  const std::optional<RoundSums>& sums() const { return sums_; }
  Index rewards() const { return rewards_; }

 private:
  friend struct Stored<RoundEvidence>;

  // The sums of all rounds, less those of the rounds in the history.
  std::optional<RoundSums> sums_beyond_history(const Execution& execution) const {
    // A smaller share has been forgotten under a half-life, and would drown in the subtraction.
    constexpr double kForgotten = 1e-6;
    if (history_.complete()) return {};
    RoundSums older = *sums_;
    older.add(history_, history_.size() - unsummed_, execution);
    RoundSums kept(older.features(), retention_);
    kept.add(history_, 0, execution);
    if (kept.rounds() > (1 - kForgotten) * older.rounds()) return {};
    kept.discount(-1);
    older.merge(kept);
    return older;
  }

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
