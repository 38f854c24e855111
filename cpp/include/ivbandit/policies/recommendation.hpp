// The action that looks best, with no exploring, and how sure that is.
#pragma once

#include <algorithm>
#include <vector>

#include "ivbandit/policies/chooser.hpp"

namespace ivbandit::detail {

// (K): each arm's share of wins among draws of f.
inline Vector chances_of_being_best(const Beliefs& beliefs, const Rounds& round, Scorers& scorers) {
  constexpr Index kDraws = 1024;  // The ends of a 95% interval then rest on 25 draws each.
  Vector wins = Vector::Zero(round.arms);
  const Posterior& effects = *beliefs.effects;
  const auto draw = [&](Scorer& forecast, Index /*first*/) {
    const MatrixIn draws = forecast.draws(0, kDraws, 1, 0, Pairing::kOpposite);
    for (Index k = 0; k < kDraws; ++k) add_wins(draws.col(k).data(), round.arms, 1, wins.data());
  };
  if (effects.empty()) {
    for (Index a = 0; a < round.arms; ++a) wins[a] = round.is_available(0, a);
  } else if (effects.nuisance() >
             0) {  // What an instrument reveals of a round's noise is no part of f.
    scorers.scorer.each_forecast(effects.without_nuisance(), round, 0, {}, draw);
  } else {
    scorers.scorer.each_forecast(effects, round, 0, {}, draw);
  }
  return wins / wins.sum();
}

// What each arm is worth. Only prices get an interval, as only they are extrapolated.
inline std::vector<Estimate> worths_of(const Chooser& chooser, const Beliefs& beliefs,
                                       Rounds round) {
  const bool priced = !round.unit_cost.empty();
  round.interval = {};
  const Predictions found = chooser.predict(beliefs, round, priced, {});
  Matrix ends(round.arms, 3);
  for (Index a = 0; a < round.arms; ++a) {
    const double error = priced ? found.std(0, a) : 0;
    const Estimate mean = Estimate::normal(found.mean(0, a), error * error);
    ends.row(a) << mean.estimate, mean.low, mean.high;
  }
  for (Index j = 0; j < ends.cols(); ++j) round.apply_prices(0, 1, ends.col(j).data());
  std::vector<Estimate> worths;
  worths.reserve(static_cast<std::size_t>(round.arms));
  for (Index a = 0; a < round.arms; ++a) worths.push_back({ends(a, 0), ends(a, 1), ends(a, 2)});
  return worths;
}

inline Recommendation recommend(const Chooser& chooser, const Beliefs& beliefs,
                                const Rounds& shown) {
  constexpr Index kCells = 8 * Cells::kUsual;
  constexpr double kTail = 0.025;
  require(shown.size == 1, "best takes one round, got ", shown.size);
  Workspace workspace;
  const Rounds& round =
      workspace.scorers().offer.of(shown, chooser.needs.largest, chooser.seen, kCells);
  const std::vector<Estimate> worths = worths_of(chooser, beliefs, round);
  Recommendation best;
  best.arm = best_supported(worths);
  best.value = worths[best.arm].estimate;
  best.action = best.low = best.high = static_cast<double>(best.arm);
  if (round.actions.cols() != 1) return best;

  const Span<double> actions = round.actions.values();
  const Vector chances = chances_of_being_best(beliefs, round, workspace.scorers());
  std::vector<Index> rising(round.arms);
  std::iota(rising.begin(), rising.end(), Index{0});
  std::sort(rising.begin(), rising.end(),
            [&](Index a, Index b) { return actions[a] < actions[b]; });
  const auto quantile = [&](auto arm) {
    double passed = chances[*arm];
    while (passed < kTail) passed += chances[*++arm];
    return *arm;
  };
  const Index lowest = quantile(rising.begin());
  const Index highest = quantile(rising.rbegin());
  const bool continuous = !round.interval.empty();
  best.action = actions[best.arm];
  best.low =
      std::min(best.action, continuous ? round.cells_of(0, kCells).edge(lowest) : actions[lowest]);
  best.high = std::max(best.action,
                       continuous ? round.cells_of(0, kCells).edge(highest + 1) : actions[highest]);
  return best;
}

}  // namespace ivbandit::detail
