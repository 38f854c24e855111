// What a regression on tensor features reads of a round.
#pragma once

#include "ivbandit/data/round_store.hpp"

namespace ivbandit::detail {

// What a round shows is [context, its instrument, pairs], and what an arm shows is [action, its
// instrument, pairs].
struct InputLayout {
  Layout layout;
  bool reads_instruments = false;

  bool by_arm() const { return reads_instruments && layout.instruments_by_arm; }
  bool by_round() const { return reads_instruments && !layout.instruments_by_arm; }
  bool dose() const { return layout.dose && !by_arm(); }

  // These leave out the pairs.
  Index round_columns() const { return layout.context + (by_round() ? layout.instrument : 0); }
  Index arm_columns() const { return layout.action + (by_arm() ? layout.instrument : 0); }

  void append_round(const PlayedRound& round, Tape& out) const {
    out.append(round.context, by_round() ? round.instrument(0) : Span<double>(),
               round.pairs.cells());
  }
  void append_arm(const PlayedRound& round, Index arm, Tape& out) const {
    out.append(round.actions[arm], by_arm() ? round.instrument(arm) : Span<double>(),
               round.actions.pairs(arm).cells());
  }

  // It stands for all that the arm shows.
  ArmKey version(const PlayedRound& round, Index arm) const {
    if (!by_arm()) return round.actions.version(arm);
    Hash hash;
    if (round.actions.has_items()) hash.add(static_cast<double>(round.actions.version(arm)));
    return hashed_key(hash.add_all(round.actions[arm]).add_all(round.instrument(arm)));
  }
  ArmKey key(const PlayedRound& round, Index arm) const {
    return round.actions.has_items() ? round.actions.key(arm) : version(round, arm);
  }
};

// Row i of a log, as a round that offered just the arm taken and had no instrument.
inline PlayedRound round_of(const Log& log, Index i) {
  PlayedRound round{log.contexts.cols() > 0 ? log.contexts.row(i) : Span<double>(),
                    log.actions_taken.middle_rows(i, 1),
                    {},
                    {}};
  if (!log.item_keys.empty())
    round.actions = round.actions.of_items(log.item_keys.middle_rows(i, 1));
  if (!log.context_pairs.empty()) round.pairs = Pairs(log.context_pairs.row(i));
  return round;
}

}  // namespace ivbandit::detail
