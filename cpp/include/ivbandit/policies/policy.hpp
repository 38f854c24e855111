// A policy is a learner, an explorer, a ledger and a schedule. Each public one is a recipe for
// those.
#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "ivbandit/data/reward_trace.hpp"
#include "ivbandit/data/schema.hpp"
#include "ivbandit/policies/assumption_watch.hpp"
#include "ivbandit/policies/ledger.hpp"
#include "ivbandit/policies/schedule.hpp"
#include "ivbandit/policies/snapshot.hpp"

namespace ivbandit {

namespace detail {

struct Recipe {
  AnyLearner learner;
  Explorer explorer;
  Schedule schedule = Schedule::doubling();
  // These take over wherever the arm model chooses.
  ArmExplorer arm_explorer = {}, dose_explorer = {};
};

// An epoch ends whenever the rewards have grown by a tenth. The half-life must have been checked.
inline Schedule refit_schedule(double half_life) {
  const double longest =
      std::min(half_life / kTuning.refits_a_half_life + 1, static_cast<double>(limits::kRounds));
  return Schedule::growth(kTuning.refit_growth, static_cast<Index>(longest));
}

}  // namespace detail

// The loop is:
//
//   before_choosing(round);   choose(round);   ...   observe(id, reward);   after_observing();
//
// The first and the last end an epoch when the schedule asks for it, which is when a policy refits.
// A call that rejects its input changes nothing. Any threads may call const methods at once, and
// the others need the policy to themselves.
class Policy {
 public:
  Policy(Policy&&) = default;
  Policy& operator=(const Policy&) = default;
  Policy& operator=(Policy&&) = default;
  virtual ~Policy() = default;

  // A policy with the same settings and another seed, which has seen nothing.
  virtual std::unique_ptr<Policy> fresh(std::uint64_t seed) const = 0;
  // The same, but it knows all that this one has learnt. It has no open decisions and no handlers.
  virtual std::unique_ptr<Policy> branch(std::uint64_t seed) const = 0;
  virtual const PolicyOptions& options() const = 0;

  // Throws what choose would throw.
  void check(const Rounds& rounds) const {
    detail::Offer offer;
    checked(rounds, offer);
  }

  // context: (dc), or {}.  actions: (K, da).  instrument: one row, one for each arm, or {}.
  Decision choose(MatrixView context, MatrixView actions, MatrixView instrument = {}) {
    return choose(Rounds::one(context, actions, instrument));
  }

  // For one round that has values, or arms that are not available.
  Decision choose(const Rounds& round) {
    detail::require(round.size == 1, "choose takes one round, got ", round.size,
                    "; use choose_batch");
    choose_batch(round, latest_);
    const Index arm = latest_.arms[0];
    return {latest_.first_id, arm, latest_.probabilities[arm], latest_.probabilities};
  }

  // Chooses among named items. New fields, categories and items may come at any time. It ends a due
  // epoch itself.
  Decision choose_item(const Fields& context, const std::vector<Item>& items) {
    detail::check_offer(items);
    const detail::Encoded rows = reading_schema().encode({&context, 1}, items);
    const Rounds round = Rounds::one(rows.contexts, rows.actions);
    before_choosing(round);
    const Decision decision = choose(round);
    chooser_.vocabulary = rows.vocabulary;
    return decision;
  }

  // Draws an action from an interval. With a margin it is a price, and never one below cost. It
  // ends a due epoch itself.
  IntervalDecision choose(MatrixView context, const Interval& actions,
                          std::optional<Margin> value = {}) {
    return with_round(context, actions, value, [&](const Rounds& round) {
      before_choosing(round);
      return choose_action(round);
    });
  }

  // For one round that has an interval.
  IntervalDecision choose_action(const Rounds& round) {
    detail::require(round.size == 1 && !round.interval.empty(),
                    "choose_action takes one round with an interval");
    decide(round, latest_, {});
    const IntervalDecisions& drawn = ledger_.drawn_actions();
    return {drawn.first_id, drawn.actions[0], drawn.densities[0]};
  }

  // The action whose f looks best. It draws nothing, and opens no decision.
  Recommendation best(const Rounds& round) const {
    require_posterior("best action");
    return detail::recommend(chooser_, beliefs(), round);
  }
  Recommendation best(MatrixView context, const Interval& actions,
                      std::optional<Margin> value = {}) const {
    return with_round(context, actions, value, [&](const Rounds& round) { return best(round); });
  }

  // No epoch ends within the batch. Reusing `decisions` from call to call avoids allocation.
  void choose_batch(const Rounds& rounds, Decisions& decisions, const Execution& execution = {}) {
    detail::require(rounds.interval.empty(), "rounds with intervals give actions, and not arms");
    decide(rounds, decisions, execution);
  }
  void choose_batch(const Rounds& rounds, IntervalDecisions& decisions,
                    const Execution& execution = {}) {
    detail::require(!rounds.interval.empty(), "these rounds have no intervals");
    decide(rounds, latest_, execution);
    decisions = ledger_.drawn_actions();
  }

  // Rewards may come late and in any order. `taken` is the arm really taken, if it differs.
  void observe(Index id, double reward, std::optional<Index> taken = {}) {
    observe_batch({&id, 1}, {&reward, 1}, taken ? Span<Index>(&*taken, 1) : Span<Index>());
  }

  // If one row is bad, none counts. If the execution is stopped, the rows before that point do.
  void observe_batch(Span<Index> ids, Span<double> rewards, Span<Index> taken = {},
                     const Execution& execution = {}) {
    ledger_.inspect(ids, rewards, taken,
                    [&](Index /*id*/, const detail::RewardedRound& round) { check_reward(round); });
    ledger_.settle(ids, rewards, taken, execution,
                   [&](const detail::RewardedRound& round) { learn(round, execution); });
    if (ids.size() > 1) finish_refit(execution);
  }

  // Learns from a log, and makes the epoch due. Its instruments need not be those of live rounds.
  void warm_start(const Log& log, const Execution& execution = {}) {
    detail::check_log(log, chooser_.needs.largest);
    const auto given = detail::Layout::of(log);
    if (chooser_.layout) chooser_.layout->require_inputs(given);
    std::visit([&](auto& learner) { learner.add_log(log, execution); }, learner_);
    if (!chooser_.layout) chooser_.layout = given;
    for (const double reward : log.rewards) count(reward);
    epoch_end_ = clock();
  }

  // The estimate of f for each arm: (K).
  Vector predict(MatrixView context, MatrixView actions) const {
    return predict_batch(Rounds::one(context, actions)).transpose();
  }

  // (n, K). Instruments, values and availability play no part.
  RowMatrix predict_batch(const Rounds& rounds, const Execution& execution = {}) const {
    return chooser_.predict(beliefs(), rounds, false, execution).mean;
  }

  // The same, with standard errors.
  Predictions predict_with_std(const Rounds& rounds, const Execution& execution = {}) const {
    require_posterior("standard errors");
    return chooser_.predict(beliefs(), rounds, true, execution);
  }

  // The probabilities that choose would use, (n, K) row-major, without making any decision.
  void probabilities(const Rounds& rounds, std::vector<double>& out,
                     const Execution& execution = {}) const {
    chooser_.preview(beliefs(), &learner_, rounds, ledger_.issued(), out, execution);
  }

  // What the policy believes now, for other threads to score with while it goes on learning.
  Snapshot snapshot() const {
    require_posterior("snapshots");
    return {reading_schema(), learner_, ledger_.issued()};
  }

  // Ends a due epoch, unless the rounds are bad. Returns how many of them fit in the epoch.
  Index before_choosing(const Rounds& rounds, const Execution& execution = {}) {
    if (epoch_due()) {
      check(rounds);
      end_due_epoch(execution);
    }
    return counts_rewards() ? rounds.size : std::min(rounds.size, rounds_left());
  }

  // Ends a due epoch at once, to keep predictions current, unless late rewards may still join it.
  void after_observing(const Execution& execution = {}) {
    if (epoch_complete()) end_due_epoch(execution);
  }

  // Rounds until the epoch is due, if each gets its reward at once.
  Index rounds_left() const { return std::max<Index>(epoch_end_ - clock(), 0); }
  bool epoch_due() const { return rounds_left() == 0; }
  // Due, and with no late reward that could still join it.
  bool epoch_complete() const { return epoch_due() && (counts_rewards() || pending() == 0); }
  // Whether the schedule counts rewards. Otherwise it counts decisions, as DIV-ELS does.
  bool counts_rewards() const { return learner() != nullptr; }
  // Whether every reward changes the next decision, so that batches cost regret.
  bool learns_every_round() const {
    return std::visit([](const auto& learner) { return learner.learns_every_round(); }, learner_);
  }

  // The whole refit happens now. One that the two calls above start may be spread over some
  // rewards.
  void end_epoch(const Execution& execution = {}) { turn_epoch(false, execution); }

  Index epoch() const { return epoch_; }  // From 1.
  Index rounds() const { return ledger_.issued(); }
  Index observed() const { return ledger_.observed(); }
  Index pending() const { return ledger_.open(); }
  Index expired() const { return ledger_.expired(); }
  // Values in records that were new or missing.
  Index unfamiliar() const { return chooser_.vocabulary.unfamiliar; }
  Index longest_batch() const { return ledger_.longest_batch(); }
  Index instrument_columns() const { return chooser_.playing ? chooser_.layout->instrument : 0; }
  Index action_columns() const { return chooser_.action_columns(); }

  // Saved with the policy. Records are read by its columns.
  Schema& schema() { return schema_; }
  const Schema& schema() const { return schema_; }

  // The handler is told, once, if the data contradict an assumption of the policy. They are tested
  // each time that the rewards have doubled, as an epoch ends. It is not saved.
  void on_warning(WarningHandler handler) { watch_.set_handler(std::move(handler), observed()); }

  // Told of every reward, default ones included. It must not throw, and is not saved.
  // Decisions from intervals go to `interval_log`, if there is one.
  void log_decisions(DecisionLog decision_log, IntervalLog interval_log = {}) {
    if (!decision_log && !interval_log) return record_events({});
    record_events([of_arms = std::move(decision_log),
                   of_intervals = std::move(interval_log)](const detail::Event& event) {
      const detail::RewardedRound& round = event.round;
      if (event.kind != detail::Event::Kind::kRewarded) return;
      const bool drawn = round.density > 0;
      const LoggedDecision entry{
          event.id,     round.chosen,  drawn ? round.density : round.probabilities[round.chosen],
          round.reward, round.context, round.instrument(round.chosen)};
      if (drawn && of_intervals) return of_intervals(entry, round.actions[round.chosen][0]);
      if (of_arms) of_arms(entry);
    });
  }
  // The same for every event of the ledger, in place of a decision log.
  void record_events(detail::EventSink sink) { ledger_.set_sink(std::move(sink)); }

 protected:
  Policy(const PolicyOptions& options, detail::Recipe recipe)
      : learner_(std::move(recipe.learner)),
        chooser_{recipe.explorer, recipe.arm_explorer, recipe.dose_explorer,
                 std::visit([](const auto& learner) { return learner.needs(); }, learner_),
                 options.min_probability},
        ledger_(options, chooser_.needs.largest.reward),
        schedule_(std::move(recipe.schedule)),
        epoch_end_(schedule_.end_after(0)) {
    detail::require_between(options.min_probability, 0.0, 1.0, "min_probability");
  }
  Policy(const Policy&) = default;

  // A log that has not been fitted yet makes the first epoch due.
  bool has_learnt() const { return observed() > 0 || epoch_ > 1 || epoch_due(); }
  void learn_from(const Policy& teacher, std::uint64_t seed) {
    *this = teacher;
    ledger_.branch(seed);
    on_warning({});
  }

  // The kernel model's. Null for a policy that has the published learner, or none.
  const detail::Learner* learner() const {
    const auto* guarded = std::get_if<detail::GuardedLearner>(&learner_);
    return guarded != nullptr ? &guarded->kernel_model() : std::get_if<detail::Learner>(&learner_);
  }
  detail::Beliefs beliefs() const { return detail::beliefs_of(learner_); }
  // The kernel model must be the one that predicts.
  const detail::Posterior& posterior() const {
    return *std::get<const detail::Posterior*>(beliefs().effects);
  }
  const detail::Chooser& chooser() const { return chooser_; }
  std::optional<detail::Trust> trust() const {
    const auto* guarded = std::get_if<detail::GuardedLearner>(&learner_);
    return guarded != nullptr ? guarded->trust() : std::nullopt;
  }

 private:
  friend struct detail::Stored<Policy>;
  friend struct detail::Backstage;

  // The chooser, whose records have the schema's columns if there are any.
  detail::Chooser reading_schema() const {
    detail::Chooser result = chooser_;
    if (!result.vocabulary.context && !schema_.context.empty()) {
      result.vocabulary.context = std::make_shared<const detail::RecordEncoder>(
          detail::RecordEncoder::of_table(schema_.context));
    }
    return result;
  }

  Index clock() const { return counts_rewards() ? observed() : rounds(); }

  const Rounds& checked(const Rounds& shown, detail::Offer& offer) const {
    detail::require(shown.size <= longest_batch(), "a batch of ", shown.size,
                    " rounds would expire in part, as max_pending and expire_after allow ",
                    longest_batch(), "; split it or raise them");
    return chooser_.checked(shown, &learner_, offer);
  }

  void decide(const Rounds& shown, Decisions& decisions, const Execution& execution) {
    const Rounds& rounds = checked(shown, scorers_.offer);
    if (!chooser_.playing && rounds.size > 0) start(detail::Layout::of(rounds));
    decisions.probabilities.resize(rounds.size * rounds.arms);
    chooser_.assign(learner_, rounds, ledger_.issued(), decisions.probabilities.data(), scorers_,
                    execution);
    ledger_.issue(rounds, decisions, [&](const detail::RewardedRound& round) { learn(round, {}); });
  }

  template <typename Use>
  static std::invoke_result_t<Use, Rounds> with_round(MatrixView context, const Interval& actions,
                                                      const std::optional<Margin>& value,
                                                      const Use& use) {
    const std::array<double, 2> ends{actions.low, actions.high};
    Rounds round = Rounds::one(context, {});
    round.interval = {ends.data(), 1, 2};
    if (value) round.unit_cost = {&value->unit_cost, 1, 1};
    return use(round);
  }

  void start(detail::Layout layout) {
    // A round with one arm does not show whose instrument it has.
    layout.instruments_by_arm |= layout.instrument > 0 && chooser_.needs.instruments_by_arm;
    std::visit([&](auto& learner) { learner.start(layout); }, learner_);
    ledger_.start(layout);
    chooser_.layout = layout;
    chooser_.playing = true;
  }

  void learn(const detail::RewardedRound& round, const Execution& execution) {
    std::visit([&](auto& learner) { learner.add(round, execution); }, learner_);
    count(round.reward);
  }

  // An epoch ends to the very reward where those come one by one, so that the next is soon to come.
  void end_due_epoch(const Execution& execution) { turn_epoch(clock() == epoch_end_, execution); }

  void turn_epoch(bool may_spread, const Execution& execution) {
    std::visit([&](auto& learner) { learner.refit(execution); }, learner_);
    if (!may_spread) finish_refit(execution);
    ++epoch_;
    epoch_end_ = schedule_.end_after(clock());
    watch_.review(learner(), std::get_if<detail::GuardedLearner>(&learner_), observed(), execution);
  }

  void finish_refit(const Execution& execution) {
    if (auto* guarded = std::get_if<detail::GuardedLearner>(&learner_)) guarded->finish(execution);
  }

  void count(double reward) {
    chooser_.seen.add(reward);
    trace_.add(reward);
  }

  void check_reward(const detail::RewardedRound& round) const {
    std::visit([&](const auto& learner) { learner.check_reward(round); }, learner_);
  }

  void require_posterior(const char* wanted) const {
    detail::require(learner() != nullptr, "DIVELS and Uniform have no posterior, and so no ",
                    wanted);
  }

  detail::AnyLearner learner_;
  detail::Chooser chooser_;
  detail::Ledger ledger_;
  Schedule schedule_;
  Index epoch_ = 1;
  Index epoch_end_;
  Schema schema_;
  detail::RewardTrace trace_;
  detail::AssumptionWatch watch_;

  // Working memory.
  Decisions latest_;
  detail::Transient<detail::Scorers> scorers_;
};

}  // namespace ivbandit
