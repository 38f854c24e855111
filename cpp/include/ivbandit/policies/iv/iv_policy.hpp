// What IVBandit and KernelIGW share: all but how far they trust their data.
#pragma once

#include <utility>
#include <vector>

#include "ivbandit/policies/iv/options.hpp"
#include "ivbandit/policies/iv/scorer.hpp"
#include "ivbandit/policies/iv/split_scorer.hpp"
#include "ivbandit/policies/policy.hpp"

namespace ivbandit::detail {

// Refits whenever the rewards have grown by a tenth.
class IVPolicy : public Policy {
 protected:
  enum class Trust : std::uint8_t { kInstruments, kEverything };

  IVPolicy(IVBanditOptions options, Trust trust)
      : Policy(options, schedule_for(options.half_life), Clock::kRewards,
               {largest_input(options.kernel), std::min(largest_input(options.dual_kernel), 1e30),
                kLargestValue}),
        options_(std::move(options)),
        naive_(trust == Trust::kEverything),
        learner_({options_.kernel, options_.dual_kernel, options_.rank,
                  std::exp2(-1 / options_.half_life)}) {
    require_between<Index>(options_.rank, 1, limits::kFeatures / 4, "rank");
    if (!options_.exogenous) return;
    auto& columns = *options_.exogenous;
    std::sort(columns.begin(), columns.end());
    columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  }

  const IVBanditOptions& settings() const { return options_; }
  Learner& learner() { return learner_; }

  void serialize_state(Archive& archive, const Layout& layout) override {
    if (archive.loading() && layout.action > 0) check_inputs(layout);
    if (archive.loading() && playing()) prepare(layout);
    learner_.serialize(archive, layout);
  }

  bool needs_instruments_by_arm() const override {
    return options_.confounding == Confounding::kArm;
  }

  void check_layout(const Layout& layout, Index arms) const override {
    check_inputs(layout);
    if (naive_ || layout.instrument == 0) return;
    const bool by_arm = needs_instruments_by_arm();
    require(arms == 1 || layout.instruments_by_arm == by_arm,
            by_arm ? "with confounded arms, each arm needs its own row of instruments"
                   : "got an instrument for each arm, which needs confounding set to arm");
    if (options_.dual_kernel) options_.dual_kernel->check(roles_for(layout).dual_columns());
  }

  void check_feedback(const PlayedRound& round, Index taken, double /*reward*/) const override {
    require(taken == round.chosen || !learner_.roles().confounded_arms,
            "with confounded arms, the arm taken must be the arm chosen");
  }

  void prepare(const Layout& layout) override { learner_.start(roles_for(layout)); }

  void learn(const PlayedRound& round, Index taken, double reward,
             const Execution& execution) override {
    // A naive learner regresses on the arm taken, as if it had been chosen.
    PlayedRound seen = round;
    if (naive_) seen.chosen = taken;
    learner_.add(seen, taken, reward, execution);
  }

  void learn_log(const Log& log, const Execution& execution) override {
    Layout layout = Layout::of(log);
    check_inputs(layout);
    const bool instrumented = layout.instrument > 0 && !naive_;
    const RowMatrix X = log.inputs();
    RowMatrix Z = X;
    if (instrumented) {
      const Roles roles(layout, Confounding::kArm, options_.exogenous);
      Z = side_by_side(log.instruments.matrix(), X(Eigen::indexing::all, roles.exogenous));
      if (options_.dual_kernel) options_.dual_kernel->check(Z.cols());
    }
    learner_.add_log({X, log.rewards, Z, {}}, instrumented, execution);
  }

  void refit(const Execution& execution) override { learner_.refit(execution); }

  void estimate(const MatrixIn& X, VectorOut out) override { scorer_.estimate(learner_, X, out); }

  void assign_probabilities(const Rounds& rounds, double* out) override {
    const RewardFit& fit = learner_.fit();
    Eigen::Map<Vector> scores(out, rounds.size * rounds.arms);
    if (fit.mean.size() == 0) {
      scores.setZero();
      weigh_gaps(rounds, 0, out);
    } else if (weighs_gaps()) {
      // Importance weights need every probability positive, so no arm is ever ruled out.
      estimate(inputs_of(rounds), scores);
      const auto K = static_cast<double>(rounds.arms);
      const double gamma =
          std::sqrt(K * fit.rounds / (std::max(fit.freedom, 1.0) * fit.noise)) / fit.deviation;
      for (Index i = 0; i < rounds.size; ++i) {
        const Rounds round = rounds.segment(i, 1);
        const double value = round.value.empty() ? 1 : round.value.matrix().cwiseAbs().mean();
        weigh_gaps(round, value > 0 ? gamma / value : 0, out + i * rounds.arms);
      }
    } else {
      scorer_.assign_probabilities(learner_, rounds, inputs_of(rounds), out);
    }
  }

  bool assign_for_shared_arms(const Rounds& rounds, double* out) override {
    return learner_.fit().mean.size() > 0 && !weighs_gaps() &&
           split_scorer_.assign_probabilities(learner_, rounds, out);
  }

 private:
  bool weighs_gaps() const { return naive_ || learner_.roles().confounded_arms; }

  static Schedule schedule_for(double half_life) {
    require(half_life >= 1, "half_life must be at least 1, got ", half_life);
    return Schedule::growth(1.1, static_cast<Index>(std::min(half_life / 8 + 1, 1e15)));
  }

  Roles roles_for(const Layout& layout) const {
    Roles roles(layout, options_.confounding, options_.exogenous);
    if (naive_) roles.confounded_arms = roles.confounded_context = false;
    return roles;
  }

  void check_inputs(const Layout& layout) const {
    if (options_.kernel) options_.kernel->check(layout.inputs());
    for (const Index column : options_.exogenous.value_or(std::vector<Index>())) {
      require(column >= 0 && column < layout.context, "exogenous names column ", column,
              " but the context has ", layout.context, " columns, numbered from 0");
    }
  }

  IVBanditOptions options_;
  bool naive_;
  Learner learner_;
  Scorer scorer_;
  SplitScorer split_scorer_;
};

}  // namespace ivbandit::detail
