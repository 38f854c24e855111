// What chance made of one round.
#pragma once

#include <array>
#include <vector>

#include "ivbandit/data/round_store.hpp"
#include "ivbandit/explore/igw.hpp"

namespace ivbandit::detail {

struct Draw {
  Index arm = 0;
  // For an interval: the action's density, and what stands for the arms in a PlayedRound.
  double density = 0;
  std::array<double, 4> within = {};
  Place place = {};

  // For round i of checked rounds.
  static Draw of(const Rounds& rounds, Index i, Span<double> probabilities, Random& random) {
    const Index arm = draw_arm(probabilities, random);
    if (rounds.interval.empty()) return {arm};
    const Cells cells = rounds.cells_of(i);
    const auto in = [&](Index k) { return random.uniform(cells.edge(k), cells.edge(k + 1)); };
    const double action = in(arm);
    return {arm,
            probabilities[arm] / cells.width(arm),
            {action, in(draw_arm(probabilities, random)), cells.low, cells.high}};
  }

  // It borrows from this and from the arguments.
  PlayedRound played(const Rounds& rounds, Index i, Span<double> probabilities) const {
    static constexpr std::array<double, 4> kEitherDraw{0.5, 0.5, 0, 0};
    if (rounds.interval.empty())
      return {rounds.context(i), rounds.menu(i), rounds.instruments_of(i), probabilities, arm, 0,
              rounds.pairs(i),   place};
    return {rounds.context(i),
            MatrixView(within.data(), length(within), 1),
            rounds.instruments_of(i),
            {kEitherDraw.data(), length(kEitherDraw)},
            0,
            density,
            rounds.pairs(i)};
  }
};

// A decision that no ledger holds. Whoever made it keeps it until its reward comes.
struct Proposal {
  Draw draw;
  std::vector<double> probabilities;

  // The inverse of Draw::played, but that the probabilities of an interval's cells are gone.
  static Proposal of(const PlayedRound& round) {
    if (round.density == 0)
      return {{round.chosen, 0, {}, round.place},
              {round.probabilities.begin(), round.probabilities.end()}};
    const Menu& drawn = round.actions;
    return {{0, round.density, {drawn[0][0], drawn[1][0], drawn[2][0], drawn[3][0]}}, {}};
  }
};

}  // namespace ivbandit::detail
