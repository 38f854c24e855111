#pragma once

#include <utility>

#include "ivbandit/policies/policy.hpp"
#include "ivbandit/policies/recommendation.hpp"

namespace ivbandit {

// These reach every part of every learner, which is too much to compile in each caller.
IVBANDIT_INLINE Policy::Policy(const Policy& other) = default;
IVBANDIT_INLINE Policy::Policy(Policy&& other) noexcept = default;
IVBANDIT_INLINE Policy& Policy::operator=(const Policy& other) = default;
IVBANDIT_INLINE Policy& Policy::operator=(Policy&& other) noexcept = default;
IVBANDIT_INLINE Policy::~Policy() = default;
namespace detail {

IVBANDIT_INLINE Schedule refit_schedule(double half_life) {
  const double longest =
      std::min(half_life / kTuning.refits_a_half_life + 1, static_cast<double>(limits::kRounds));
  return Schedule::growth(kTuning.refit_growth, static_cast<Index>(longest));
}

}  // namespace detail

IVBANDIT_INLINE void Policy::check(const Rounds& rounds) const {
  detail::Offer offer;
  checked(rounds, offer);
}

IVBANDIT_INLINE Decision Policy::choose(MatrixView context, MatrixView actions,
                                        MatrixView instrument) {
  return choose(Rounds::one(context, actions, instrument));
}

IVBANDIT_INLINE Decision Policy::choose(const Rounds& round) {
  detail::require(round.size == 1, "choose takes one round, got ", round.size,
                  "; use choose_batch");
  choose_batch(round, latest_);
  const Index arm = latest_.arms[0];
  return {latest_.first_id, arm, latest_.probabilities[arm], latest_.probabilities};
}

IVBANDIT_INLINE Decision Policy::choose_item(const Fields& context,
                                             const std::vector<Item>& items) {
  detail::check_offer(items);
  const detail::Encoded rows = reading_schema().encode({&context, 1}, items);
  const Rounds round = rows.one_round();
  before_choosing(round);
  const Decision decision = choose(round);
  chooser_.vocabulary = rows.vocabulary;
  return decision;
}

IVBANDIT_INLINE Slate Policy::choose_slate(const Rounds& shown, Index k) {
  detail::require(k <= longest_batch(), "a slate of ", k,
                  " would expire at once, as max_pending and expire_after allow ", longest_batch());
  const Rounds& round = checked(shown, scorers_.offer);
  detail::require(round.size == 1, "a slate takes one round, got ", round.size);
  static_cast<void>(detail::SlatePlan(round, k, 1, 0));  // It throws before anything has changed.
  if (!chooser_.playing) start(detail::Layout::of(round));
  if (detail::reads_offers(learner_))
    std::visit([&](auto& learner) { learner.offer(round); }, learner_);
  const auto places = detail::Chooser::draw_slate(
      chooser_.plan_slate(beliefs(), nullptr, shown, k, turn()), round.arms, ledger_.random());
  Slate slate{rounds(), {}, {}, RowMatrix(k, round.arms)};
  for (const auto& [draw, probabilities] : places) {
    slate.arms.push_back(draw.arm);
    slate.probabilities.push_back(probabilities[draw.arm]);
    slate.by_place.row(draw.place.index) = Span<double>(probabilities).vector();
  }
  ledger_.issue(round, places, [&](const detail::RewardedRound& expired) { learn(expired, {}); });
  return slate;
}

IVBANDIT_INLINE Slate Policy::choose_items(const Fields& context, const std::vector<Item>& items,
                                           Index k) {
  detail::check_offer(items);
  const detail::Encoded rows = reading_schema().encode({&context, 1}, items);
  before_choosing(rows.one_round());
  Slate slate = choose_slate(rows.one_round(), k);
  chooser_.vocabulary = rows.vocabulary;
  return slate;
}

IVBANDIT_INLINE IntervalDecision Policy::choose(MatrixView context, const Interval& actions,
                                                std::optional<Margin> value) {
  return with_round(context, actions, value, [&](const Rounds& round) {
    before_choosing(round);
    return choose_action(round);
  });
}

IVBANDIT_INLINE IntervalDecision Policy::choose_action(const Rounds& round) {
  detail::require(round.size == 1 && !round.interval.empty(),
                  "choose_action takes one round with an interval");
  decide(round, latest_, {});
  const IntervalDecisions& drawn = ledger_.drawn_actions();
  return {drawn.first_id, drawn.actions[0], drawn.densities[0]};
}

IVBANDIT_INLINE Recommendation Policy::best(const Rounds& round) const {
  require_posterior("best action");
  return detail::recommend(chooser_, beliefs(), round);
}

IVBANDIT_INLINE Recommendation Policy::best(MatrixView context, const Interval& actions,
                                            std::optional<Margin> value) const {
  return with_round(context, actions, value, [&](const Rounds& round) { return best(round); });
}

IVBANDIT_INLINE void Policy::choose_batch(const Rounds& rounds, Decisions& decisions,
                                          const Execution& execution) {
  detail::require(rounds.interval.empty(), "rounds with intervals give actions, and not arms");
  decide(rounds, decisions, execution);
}

IVBANDIT_INLINE void Policy::choose_batch(const Rounds& rounds, IntervalDecisions& decisions,
                                          const Execution& execution) {
  detail::require(!rounds.interval.empty(), "these rounds have no intervals");
  decide(rounds, latest_, execution);
  decisions = ledger_.drawn_actions();
}

IVBANDIT_INLINE void Policy::observe(Index id, double reward, std::optional<Index> taken) {
  observe_batch({&id, 1}, {&reward, 1}, taken ? Span<Index>(&*taken, 1) : Span<Index>());
}

IVBANDIT_INLINE void Policy::observe_slate(Index id, Span<double> rewards) {
  require_places(id, rewards.size());
  std::vector<Index> ids(rewards.size());
  std::iota(ids.begin(), ids.end(), id);
  observe_batch(ids, rewards);
}

IVBANDIT_INLINE void Policy::require_places(Index id, Index places) const {
  const detail::Pending& open = ledger_.pending();
  const detail::Place place = open[open.slot_of(id)].place;
  detail::require(place.index == 0, "id ", id, " is a place of the slate ", id - place.index);
  detail::require(std::max<Index>(place.count, 1) == places, "decision ", id, " takes ",
                  std::max<Index>(place.count, 1), " rewards, got ", places);
}

IVBANDIT_INLINE void Policy::observe_batch(Span<Index> ids, Span<double> rewards, Span<Index> taken,
                                           const Execution& execution) {
  ledger_.inspect(ids, rewards, taken,
                  [&](Index /*id*/, const detail::RewardedRound& round) { check_reward(round); });
  ledger_.settle(ids, rewards, taken, execution,
                 [&](const detail::RewardedRound& round) { learn(round, execution); });
  if (ids.size() > 1) finish_refit(execution);
}

IVBANDIT_INLINE void Policy::warm_start(const Log& log, const Execution& execution) {
  detail::check_log(log, chooser_.needs.largest);
  const auto given = detail::Layout::of(log);
  if (chooser_.layout) chooser_.layout->require_inputs(given);
  std::visit([&](auto& learner) { learner.add_log(log, execution); }, learner_);
  if (!chooser_.layout) chooser_.layout = given;
  for (const double reward : log.rewards) count(reward);
  epoch_end_ = clock();
}

IVBANDIT_INLINE Vector Policy::predict(MatrixView context, MatrixView actions) const {
  return predict_batch(Rounds::one(context, actions)).transpose();
}

IVBANDIT_INLINE RowMatrix Policy::predict_batch(const Rounds& rounds,
                                                const Execution& execution) const {
  return chooser_.predict(beliefs(), rounds, false, execution).mean;
}

IVBANDIT_INLINE Predictions Policy::predict_with_std(const Rounds& rounds,
                                                     const Execution& execution) const {
  require_posterior("standard errors");
  return chooser_.predict(beliefs(), rounds, true, execution);
}

IVBANDIT_INLINE void Policy::probabilities(const Rounds& rounds, std::vector<double>& out,
                                           const Execution& execution) const {
  chooser_.preview(beliefs(), &learner_, rounds, turn(), out, execution);
}

IVBANDIT_INLINE Snapshot Policy::snapshot() const {
  require_posterior("snapshots");
  return {reading_schema(), learner_, turn()};
}

IVBANDIT_INLINE Index Policy::before_choosing(const Rounds& rounds, const Execution& execution) {
  if (epoch_due()) {
    check(rounds);
    end_due_epoch(execution);
  }
  return counts_rewards() ? rounds.size : std::min(rounds.size, rounds_left());
}

IVBANDIT_INLINE void Policy::after_observing(const Execution& execution) {
  if (epoch_complete()) end_due_epoch(execution);
}

IVBANDIT_INLINE bool Policy::learns_every_round() const {
  return std::visit([](const auto& learner) { return learner.learns_every_round(); }, learner_);
}

IVBANDIT_INLINE void Policy::on_warning(WarningHandler handler) {
  watch_.set_handler(std::move(handler), observed());
}

IVBANDIT_INLINE void Policy::log_decisions(DecisionLog decision_log, IntervalLog interval_log) {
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

IVBANDIT_INLINE void Policy::record_events(detail::EventSink sink) {
  ledger_.set_sink(std::move(sink));
}

IVBANDIT_INLINE Policy::Policy(const PolicyOptions& options, detail::Recipe recipe)
    : learner_(std::move(recipe.learner)),
      chooser_{recipe.explorers,
               std::visit([](const auto& learner) { return learner.needs(); }, learner_),
               options.min_probability},
      ledger_(options, chooser_.needs.largest.reward),
      schedule_(std::move(recipe.schedule)),
      epoch_end_(schedule_.end_after(0)) {
  detail::require_between(options.min_probability, 0.0, 1.0, "min_probability");
}

IVBANDIT_INLINE void Policy::learn_from(const Policy& teacher, std::uint64_t seed) {
  const detail::Explorer own = chooser_.explorers.of_kernel;
  *this = teacher;
  if (std::holds_alternative<detail::Thompson>(own))
    chooser_.explorers.of_kernel = own;  // Its seed.
  ledger_.branch(seed);
  on_warning({});
}

IVBANDIT_INLINE const detail::Learners* Policy::learners() const {
  const auto* guarded = std::get_if<detail::GuardedLearners>(&learner_);
  return guarded != nullptr ? &guarded->learners() : nullptr;
}

IVBANDIT_INLINE detail::Chooser Policy::reading_schema() const {
  detail::Chooser result = chooser_;
  if (!result.vocabulary.context && !schema_.context.empty()) {
    result.vocabulary.context = std::make_shared<const detail::RecordEncoder>(
        detail::RecordEncoder::of_table(schema_.context));
  }
  return result;
}

IVBANDIT_INLINE const Rounds& Policy::checked(const Rounds& shown, detail::Offer& offer) const {
  detail::require(shown.size <= longest_batch(), "a batch of ", shown.size,
                  " rounds would expire in part, as max_pending and expire_after allow ",
                  longest_batch(), "; split it or raise them");
  return chooser_.checked(shown, &learner_, offer);
}

IVBANDIT_INLINE void Policy::decide(const Rounds& shown, Decisions& decisions,
                                    const Execution& execution) {
  const Rounds& rounds = checked(shown, scorers_.offer);
  const double* lots = assign(rounds, pending(), decisions.probabilities, execution);
  ledger_.issue(rounds, lots, decisions,
                [&](const detail::RewardedRound& round) { learn(round, {}); });
}

IVBANDIT_INLINE const double* Policy::assign(const Rounds& rounds, Index waiting,
                                             std::vector<double>& probabilities,
                                             const Execution& execution) {
  if (!chooser_.playing && rounds.size > 0) start(detail::Layout::of(rounds));
  probabilities.resize(rounds.size * rounds.arms);
  chooser_.assign(learner_, rounds, {ledger_.issued(), waiting}, probabilities.data(), scorers_,
                  execution);
  return scorers_.lots.empty() ? probabilities.data() : scorers_.lots.data();
}

IVBANDIT_INLINE void Policy::start(detail::Layout layout) {
  // A round with one arm does not show whose instrument it has.
  layout.instruments_by_arm |= layout.instrument > 0 && chooser_.needs.instruments_by_arm;
  std::visit([&](auto& learner) { learner.start(layout); }, learner_);
  ledger_.start(layout);
  chooser_.layout = layout;
  chooser_.playing = true;
}

IVBANDIT_INLINE void Policy::learn(const detail::RewardedRound& round, const Execution& execution) {
  if (round.place.count > 0) {
    learn_place(round, execution);
  } else {
    std::visit([&](auto& learner) { learner.add(round, execution); }, learner_);
  }
  count(round.reward);
}

IVBANDIT_INLINE void Policy::learn_place(detail::RewardedRound round, const Execution& execution) {
  detail::Exposure exposure = chooser_.exposure;  // The learner may be stopped.
  exposure.add(round);
  std::optional<double> told = round.reward;
  if (round.place.index > 0) {
    const detail::PlayedRound played = round.only(round.chosen);
    Rounds one = Rounds::one(played.context, played.actions[0]);
    one.item_keys = played.actions.item_keys();
    one.context_pairs = played.pairs.cells();
    const double expected = round.reward == 0 ? predict_batch(one)(0, 0) : 0;
    told = exposure.at_first_place(
        round, expected, detail::unit_interval(detail::child_seed(options().seed, observed())));
  }
  round.reward = told.value_or(0);
  if (told) std::visit([&](auto& learner) { learner.add(round, execution); }, learner_);
  chooser_.exposure = std::move(exposure);
}

IVBANDIT_INLINE void Policy::turn_epoch(bool may_spread, const Execution& execution) {
  std::visit([&](auto& learner) { learner.refit(execution); }, learner_);
  if (!may_spread) finish_refit(execution);
  ++epoch_;
  epoch_end_ = schedule_.end_after(clock());
  if (const auto* guarded = std::get_if<detail::GuardedLearners>(&learner_))
    watch_.review(*guarded, observed(), execution);
}

IVBANDIT_INLINE void Policy::finish_refit(const Execution& execution) {
  if (auto* guarded = std::get_if<detail::GuardedLearners>(&learner_)) guarded->finish(execution);
}

IVBANDIT_INLINE void Policy::count(double reward) {
  chooser_.seen.add(reward);
  trace_.add(reward);
}

IVBANDIT_INLINE void Policy::check_reward(const detail::RewardedRound& round) const {
  std::visit([&](const auto& learner) { learner.check_reward(round); }, learner_);
}

IVBANDIT_INLINE void Policy::require_posterior(const char* wanted) const {
  detail::require(learners() != nullptr, "DIVELS and the baselines have no posterior, and so no ",
                  wanted);
}

}  // namespace ivbandit
