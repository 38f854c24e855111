// The default policy: valid under confounding, and with nothing to tune.
#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "ivbandit/policies/iv/overidentification.hpp"
#include "ivbandit/policies/iv/scorer.hpp"
#include "ivbandit/policies/iv/split_scorer.hpp"
#include "ivbandit/policies/policy.hpp"

namespace ivbandit {

struct IVBanditOptions : PolicyOptions {
  std::optional<Kernel> kernel;       // Reads [context, action]. Empty: chosen from the data.
  std::optional<Kernel> dual_kernel;  // Reads [instrument, exogenous context]. Likewise.
  Confounding confounding = Confounding::kContext;
  // Context columns that the hidden variable does not touch. By default none where a confounded
  // context has an instrument, and otherwise all.
  std::optional<std::vector<Index>> exogenous;
  double half_life = kInfinity;  // Rewards after which an old one counts half.
  Index rank = 512;              // The most landmarks for a kernel of infinite rank.
  // The rival that shows what instruments buy: kernel ridge under plain inverse gap weighting.
  bool naive = false;

  void serialize(detail::Archive& archive) {
    PolicyOptions::serialize(archive);
    archive(kernel, dual_kernel, exogenous, half_life, rank, naive);
    archive.choice(confounding, Confounding::kArm);
  }
};

// Refits whenever the rewards have grown by a tenth. reward_model.hpp has the model.
class IVBandit final : public Policy {
 public:
  explicit IVBandit(IVBanditOptions options = {})
      : Policy(options, schedule_for(options.half_life), Clock::kRewards,
               {detail::largest_input(options.kernel),
                std::min(detail::largest_input(options.dual_kernel), 1e30), detail::kLargestValue}),
        options_(std::move(options)),
        learner_({options_.kernel, options_.dual_kernel, options_.rank,
                  std::exp2(-1 / options_.half_life)}) {
    detail::require_between<Index>(options_.rank, 1, limits::kFeatures / 4, "rank");
    if (!options_.exogenous) return;
    auto& columns = *options_.exogenous;
    std::sort(columns.begin(), columns.end());
    columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  }

  std::unique_ptr<Policy> fresh(std::uint64_t seed) const override {
    return reseeded<IVBandit>(options_, seed);
  }

  // Small if the confounder seems to act differently on different arms, which biases f when the
  // context is confounded. 1 where the test does not apply.
  double overidentification_p_value() { return detail::overidentification_p_value(learner_); }

  const IVBanditOptions& options() const override { return options_; }

 protected:
  void serialize_state(detail::Archive& archive, const detail::Layout& layout) override {
    if (archive.loading() && layout.action > 0) check_inputs(layout);
    if (archive.loading() && playing()) prepare(layout);
    learner_.serialize(archive, layout);
  }

  bool needs_instruments_by_arm() const override {
    return options_.confounding == Confounding::kArm;
  }

  void check_layout(const detail::Layout& layout, Index arms) const override {
    check_inputs(layout);
    if (options_.naive || layout.instrument == 0) return;
    const bool by_arm = needs_instruments_by_arm();
    detail::require(arms == 1 || layout.instruments_by_arm == by_arm,
                    by_arm ? "with confounded arms, each arm needs its own row of instruments"
                           : "got an instrument for each arm, which needs confounding set to arm");
    if (options_.dual_kernel) options_.dual_kernel->check(roles_for(layout).dual_columns());
  }

  void check_feedback(const detail::PlayedRound& round, Index taken,
                      double /*reward*/) const override {
    detail::require(taken == round.chosen || !learner_.roles().confounded_arms,
                    "with confounded arms, the arm taken must be the arm chosen");
  }

  void prepare(const detail::Layout& layout) override { learner_.start(roles_for(layout)); }

  void learn(const detail::PlayedRound& round, Index taken, double reward) override {
    // A naive learner regresses on the arm taken, as if it had been chosen.
    detail::PlayedRound seen = round;
    if (options_.naive) seen.chosen = taken;
    learner_.add(seen, taken, reward);
  }

  void learn_log(const Log& log, const Execution& execution) override {
    detail::Layout layout = detail::Layout::of(log);
    check_inputs(layout);
    const bool instrumented = layout.instrument > 0 && !options_.naive;
    const RowMatrix X = log.inputs();
    RowMatrix Z = X;
    if (instrumented) {
      const detail::Roles roles(layout, Confounding::kArm, options_.exogenous);
      Z = detail::side_by_side(log.instruments.matrix(), X(Eigen::indexing::all, roles.exogenous));
      if (options_.dual_kernel) options_.dual_kernel->check(Z.cols());
    }
    learner_.add_log({X, log.rewards, Z, {}}, instrumented, execution);
  }

  void refit(const Execution& execution) override { learner_.refit(execution); }

  void estimate(const MatrixIn& X, VectorOut out) override { scorer_.estimate(learner_, X, out); }

  void assign_probabilities(const Rounds& rounds, double* out) override {
    const detail::RewardFit& fit = learner_.fit();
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
        const double value = round.values.empty() ? 1 : round.values.matrix().cwiseAbs().mean();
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
  bool weighs_gaps() const { return options_.naive || learner_.roles().confounded_arms; }

  static Schedule schedule_for(double half_life) {
    detail::require(half_life >= 1, "half_life must be at least 1, got ", half_life);
    return Schedule::growth(1.1, static_cast<Index>(std::min(half_life / 8 + 1, 1e15)));
  }

  detail::Roles roles_for(const detail::Layout& layout) const {
    detail::Roles roles(layout, options_.confounding, options_.exogenous);
    if (options_.naive) roles.confounded_arms = roles.confounded_context = false;
    return roles;
  }

  void check_inputs(const detail::Layout& layout) const {
    if (options_.kernel) options_.kernel->check(layout.inputs());
    for (const Index column : options_.exogenous.value_or(std::vector<Index>())) {
      detail::require(column >= 0 && column < layout.context, "exogenous names column ", column,
                      " but the context has ", layout.context, " columns, numbered from 0");
    }
  }

  IVBanditOptions options_;
  detail::Learner learner_;
  detail::Scorer scorer_;
  detail::SplitScorer split_scorer_;
};

}  // namespace ivbandit
