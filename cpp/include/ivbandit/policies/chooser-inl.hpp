#pragma once

#include "ivbandit/explore/patience.hpp"
#include "ivbandit/policies/chooser.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Beliefs beliefs_of(const AnyLearner& learner) {
  return std::visit([](const auto& each) { return each.beliefs(); }, learner);
}

IVBANDIT_INLINE bool reads_offers(const AnyLearner& learner) {
  return std::visit([](const auto& each) { return each.reads_offers(); }, learner);
}

IVBANDIT_INLINE Workspace::Workspace()
    : scorers_(kept() ? std::move(kept()) : std::make_unique<Scorers>()) {}

IVBANDIT_INLINE const Rounds& Chooser::checked(const Rounds& shown, const AnyLearner* learner,
                                               Offer& offer) const {
  const Rounds& rounds = offer.of(shown, needs.largest, seen);
  require(min_probability * static_cast<double>(rounds.arms) <= 1, "min_probability is ",
          min_probability, ", which is more than ", rounds.arms, " arms can each have");
  require(
      !explorers.read_records || rounds.interval.empty(),
      "this policy counts the rewards of each arm, so it needs a list of arms, not an interval");
  const Layout given = Layout::of(rounds);
  if (layout) layout->require_inputs(given);
  if (playing) layout->require_instruments(given, rounds.arms);
  if (learner == nullptr) return rounds;
  std::visit(
      [&](const auto& each) {
        each.check_ready();
        if (!playing) each.check_layout(given, rounds.arms);
      },
      *learner);
  return rounds;
}

IVBANDIT_INLINE void Chooser::assign(const Beliefs& beliefs, const Rounds& rounds, Turn turn,
                                     double* out, Scorers& scorers,
                                     const Execution& execution) const {
  scorers.lots.clear();
  assign_more(beliefs, rounds, turn, out, scorers, execution);
}

IVBANDIT_INLINE double* Chooser::lots_for(const Rounds& rounds, double* out,
                                          Scorers& scorers) const {
  const bool mixed = !rounds.interval.empty() || min_probability > 0;
  if (mixed || !std::holds_alternative<Thompson>(explorers.of_kernel)) return nullptr;
  if (scorers.lots_suffice) return out;
  const Index before = length(scorers.lots);
  scorers.lots.resize(before + rounds.size * rounds.arms);
  return scorers.lots.data() + before;
}

// A dose needs no floors of its own, as its neighbours speak for it.
inline const ArmRecords* records_to_read(const Beliefs& beliefs) {
  return beliefs.choices->tensor && beliefs.choices->inputs.dose() ? nullptr : beliefs.records;
}

IVBANDIT_INLINE void Chooser::explore(const Beliefs& beliefs, Scorer& forecast, Index waiting,
                                      double* out, Scorers& scorers) const {
  std::visit([&](const auto& explorer) { explorer(forecast, out); }, explorers(*beliefs.choices));
  if (forecast.all_records == nullptr) return;
  if (beliefs.choices->tensor)
    kPatience(forecast, static_cast<double>(waiting), out, scorers.worths);
  kSafeguard(forecast, out, scorers.worths);
}

IVBANDIT_INLINE void Chooser::explore(const Beliefs& beliefs, const Rounds& rounds, Turn turn,
                                      double* out, double* lots, Scorers& scorers,
                                      const Execution& execution) const {
  const Index K = rounds.arms;
  const Posterior& posterior = *beliefs.choices;
  const auto sample = [&](auto& forecast, Index first) {
    std::get<Thompson>(explorers.of_kernel)(forecast, out + first * K,
                                            lots != nullptr ? lots + first * K : nullptr);
  };
  if (explorers.read_records) {
    scorers.of_records.read(*beliefs.records, rounds, turn.id);
    const auto* optimism = std::get_if<Optimism>(&explorers.of_kernel);
    optimism != nullptr ? (*optimism)(scorers.of_records, out) : sample(scorers.of_records, 0);
  } else if (posterior.empty()) {
    share_equally(rounds, out);
    if (lots != nullptr && lots != out) share_equally(rounds, lots);
  } else {
    scorers.scorer.each_forecast(
        posterior, rounds, turn.id, execution, [&](Scorer& forecast, Index first) {
          if (lots != nullptr) return sample(forecast, first);
          show_records(records_to_read(beliefs), forecast, scorers.offered);
          explore(beliefs, forecast, turn.waiting + first, out + first * K, scorers);
        });
  }
}

IVBANDIT_INLINE void Chooser::assign_more(const Beliefs& beliefs, const Rounds& rounds, Turn turn,
                                          double* out, Scorers& scorers,
                                          const Execution& execution) const {
  // Of a density, so that a log of these decisions can value any other policy.
  constexpr double kUniformShare = 0.01;
  const Index K = rounds.arms;
  explore(beliefs, rounds, turn, out, lots_for(rounds, out, scorers), scorers, execution);
  for (Index i = 0; i < rounds.size && !rounds.interval.empty(); ++i)
    mix_uniform(rounds.cells_of(i), kUniformShare, out + i * K);
  for (Index i = 0; i < rounds.size && min_probability > 0; ++i)
    raise_to_floor(rounds, i, out + i * K);
}

IVBANDIT_INLINE void Chooser::assign(AnyLearner& learner, const Rounds& rounds, Turn turn,
                                     double* out, Scorers& scorers,
                                     const Execution& execution) const {
  scorers.lots.clear();
  Index done = 0;
  for (; done < rounds.size && reads_offers(learner); ++done) {
    const Rounds round = rounds.segment(done, 1);
    std::visit([&](auto& each) { each.offer(round); }, learner);
    assign_more(beliefs_of(learner), round, turn.after(done), out + done * rounds.arms, scorers,
                execution);
  }
  assign_more(beliefs_of(learner), done == 0 ? rounds : rounds.segment(done, rounds.size - done),
              turn.after(done), out + done * rounds.arms, scorers, execution);
}

IVBANDIT_INLINE Proposal Chooser::propose(const Beliefs& beliefs, const AnyLearner* learner,
                                          const Rounds& shown, Index waiting,
                                          std::uint64_t seed) const {
  require(shown.size == 1, "a decision takes one round, got ", shown.size);
  Workspace workspace;
  Random random(seed);
  Proposal result;
  const auto id = static_cast<Index>(random.bits() % limits::kRounds);
  const Rounds& round = preview(beliefs, learner, shown, {id, waiting}, result.probabilities,
                                workspace.scorers(), {});
  result.draw = Draw::of(round, 0, workspace.scorers().lots_or(result.probabilities, 0), random);
  return result;
}

IVBANDIT_INLINE SlatePlan Chooser::plan_slate(const Beliefs& beliefs, const AnyLearner* learner,
                                              const Rounds& shown, Index places, Turn turn) const {
  require(shown.size == 1, "a slate takes one round, got ", shown.size);
  Workspace workspace;
  Scorers& scorers = workspace.scorers();
  Rounds round = checked(shown, learner, scorers.offer);
  if (learner != nullptr && reads_offers(*learner)) {
    AnyLearner copy = *learner;
    std::visit([&](auto& each) { each.offer(round); }, copy);
    return plan_slate(beliefs_of(copy), nullptr, shown, places, turn);
  }
  const Posterior& posterior = *beliefs.choices;
  const bool is_blind = posterior.empty() && !explorers.read_records;
  SlatePlan plan(round, places, is_blind ? 1 : exposure.shuffled_share(),
                 min_probability * static_cast<double>(round.arms_available(0)));
  turn.waiting /= places;
  std::vector<double> rates(round.arms);
  const auto fill = [&](Rounds& seen, const auto& write_rates) {
    while (!plan.is_full()) {
      seen.available = plan.available();
      write_rates();
      plan.fill(rates);
    }
  };
  if (!posterior.tensor || posterior.inputs.dose()) {
    fill(round, [&] { explore(beliefs, round, turn, rates.data(), nullptr, scorers, {}); });
    return plan;
  }
  // One reading of the round serves for all places.
  scorers.scorer.each_forecast(
      posterior, round, turn.id, {}, [&](Scorer& forecast, Index /*first*/) {
        show_records(beliefs.records, forecast, scorers.offered);
        fill(forecast.rounds,
             [&] { explore(beliefs, forecast, turn.waiting, rates.data(), scorers); });
      });
  return plan;
}

IVBANDIT_INLINE std::vector<Proposal> Chooser::draw_slate(const SlatePlan& plan, Index arms,
                                                          Random& random) {
  const SlatePlan::Drawn drawn = plan.draw(random);
  const Index places = length(drawn.arms);
  RowMatrix by_place(places, arms);
  plan.write_probabilities(by_place.data());
  std::vector<Proposal> result;
  for (Index j = 0; j < places; ++j) {
    const Span<double> own = MatrixView(by_place).row(j);
    result.push_back(
        {{drawn.arms[j], 0, {}, {j, places, drawn.is_shuffled}}, {own.begin(), own.end()}});
  }
  return result;
}

IVBANDIT_INLINE std::vector<Proposal> Chooser::propose_slate(const Beliefs& beliefs,
                                                             const AnyLearner* learner,
                                                             const Rounds& shown, Index places,
                                                             Index waiting,
                                                             std::uint64_t seed) const {
  Random random(seed);
  const auto id = static_cast<Index>(random.bits() % limits::kRounds);
  return draw_slate(plan_slate(beliefs, learner, shown, places, {id, waiting}), shown.arms, random);
}

IVBANDIT_INLINE Encoded Chooser::encode(Span<Fields> contexts, Span<Item> items) const {
  Vocabulary known = vocabulary;
  // A policy that began without a context has no columns for one, and needs none.
  if (layout && layout->context == 0 && needs.reads_pairs && !contexts.empty() && !known.context)
    known.context = std::make_shared<const RecordEncoder>();
  require(!layout || contexts.empty() || known.context,
          "this policy first saw a context without names, so it cannot take a record");
  require(!layout || items.empty() || vocabulary.items,
          "this policy first saw numbered arms or rows of numbers, so it cannot take items");
  return known.encode(contexts, items);
}

IVBANDIT_INLINE Predictions Chooser::scores(const Beliefs& beliefs, const Rounds& rounds,
                                            bool with_errors, const Execution& execution) const {
  require(rounds.interval.empty(), "predictions are for a list of actions, not for an interval");
  check_rounds(rounds, needs.largest);
  if (layout) layout->require_inputs(Layout::of(rounds));
  Predictions result{RowMatrix(rounds.size, rounds.arms),
                     RowMatrix(with_errors ? rounds.size : 0, rounds.arms)};
  if (explorers.read_records) {
    RecordForecast forecast;
    forecast.read(*beliefs.records, rounds, 0);
    forecast.write_means(result.mean.data());
    return result;
  }
  double* errors = with_errors ? result.std.data() : nullptr;
  Workspace().scorers().scorer.write_scores(*beliefs.effects, rounds, result.mean.data(), errors,
                                            execution);
  return result;
}

IVBANDIT_INLINE Predictions Chooser::predict(const Beliefs& beliefs, const Rounds& rounds,
                                             bool with_errors, const Execution& execution) const {
  Predictions result = scores(beliefs, rounds, with_errors, execution);
  const double unit = beliefs.effects->unit;
  beliefs.effects->family.with_rules([&](auto rules) {
    for (Index k = 0; k < result.mean.size(); ++k) {
      double& score = result.mean.data()[k];
      if (with_errors) result.std.data()[k] *= unit * rules.slope(score);
      score = std::clamp(unit * rules.mean(score), beliefs.means.low, beliefs.means.high);
    }
  });
  return result;
}

IVBANDIT_INLINE const Rounds& Chooser::preview(const Beliefs& beliefs, const AnyLearner* learner,
                                               const Rounds& shown, Turn turn,
                                               std::vector<double>& out, Scorers& scorers,
                                               const Execution& execution) const {
  const Rounds& rounds = checked(shown, learner, scorers.offer);
  out.resize(rounds.size * rounds.arms);
  if (learner == nullptr || !reads_offers(*learner)) {
    assign(beliefs, rounds, turn, out.data(), scorers, execution);
  } else {
    AnyLearner copy = *learner;
    assign(copy, rounds, turn, out.data(), scorers, execution);
  }
  return rounds;
}

IVBANDIT_INLINE void Chooser::show_records(const ArmRecords* records, Forecast& forecast,
                                           std::vector<OfferedArm>& offered) {
  forecast.all_records = records;
  if (records == nullptr) return;
  const Rounds& rounds = forecast.rounds;
  offered.clear();
  for (Index i = 0; i < (rounds.share_actions() ? 1 : rounds.size); ++i) {
    const Menu menu = rounds.menu(i);
    for (Index a = 0; a < rounds.arms; ++a) {
      const ArmKey key = menu.key(a);
      offered.push_back({key, records->find(key)});
    }
  }
  forecast.records = offered;
}

IVBANDIT_INLINE void Chooser::share_equally(const Rounds& rounds, double* out) {
  for (Index i = 0; i < rounds.size; ++i) {
    const double share = 1 / static_cast<double>(rounds.arms_available(i));
    for (Index a = 0; a < rounds.arms; ++a) *out++ = rounds.is_available(i, a) ? share : 0;
    if (!rounds.interval.empty()) mix_uniform(rounds.cells_of(i), 1, out - rounds.arms);
  }
}

IVBANDIT_INLINE void Chooser::raise_to_floor(const Rounds& rounds, Index i,
                                             double* probabilities) const {
  const double rest =
      std::max(1 - min_probability * static_cast<double>(rounds.arms_available(i)), 0.0);
  for (Index a = 0; a < rounds.arms; ++a) {
    if (rounds.is_available(i, a)) probabilities[a] = min_probability + rest * probabilities[a];
  }
}

}  // namespace ivbandit::detail
