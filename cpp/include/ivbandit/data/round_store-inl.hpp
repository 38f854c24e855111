#pragma once

#include "ivbandit/data/round_store.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Matrix inputs_of(const PlayedRound& round) {
  Matrix X(round.arms(), round.context.size() + round.actions[0].size());
  for (Index a = 0; a < X.rows(); ++a) {
    X.row(a).head(round.context.size()) = round.context.vector();
    X.row(a).tail(round.actions[a].size()) = round.actions[a].vector();
  }
  return X;
}

IVBANDIT_INLINE void RoundStore::add(const PlayedRound& round, bool same_menu) {
  const bool repeats = same_menu || (size() > 0 && menu_at(entries_.back().menu) == round.actions);
  MenuPlace menu = repeats ? entries_.back().menu : store(round.actions);
  if (!repeats && round.actions.has_items()) {
    menu.keys = values_.append(round.actions.item_keys().values());
    menu.key_columns = round.actions.item_keys().cols();
  }
  Entry& entry = entries_.emplace_back();
  entry.menu = menu;
  entry.values = values_.append(round.context, round.probabilities, round.instruments.values(),
                                round.pairs.cells());
  entry.chosen = round.chosen;
  entry.density = round.density;
  entry.pair_cells = round.pairs.cells().size();
  entry.place = round.place;
}

IVBANDIT_INLINE PlayedRound RoundStore::operator[](Index i) const {
  const Entry& entry = entries_[i];
  const Index arms = entry.menu.arms;
  const double* context = values_.data() + entry.values;
  const double* probabilities = context + layout_.context;
  return {{context, layout_.context},
          menu_at(entry.menu),
          {probabilities + arms, layout_.instrument_rows(arms), layout_.instrument},
          {probabilities, arms},
          entry.chosen,
          entry.density,
          Pairs({probabilities + arms + layout_.instrument_rows(arms) * layout_.instrument,
                 entry.pair_cells}),
          entry.place};
}

IVBANDIT_INLINE void RoundStore::clear() {
  entries_.clear();
  values_.clear();
  actions_.clear();
  lists_.clear();
}

IVBANDIT_INLINE RoundStore::MenuPlace RoundStore::store(const Menu& menu) {
  // Finding a row again takes as much memory as this many numbers, and far more time.
  constexpr Index kNarrow = 4;
  if (menu.is_numbered()) return {menu.size(), 0, false, true};
  if (actions_.size() == 0 || layout_.action <= kNarrow) {
    for (Index arm = 0; arm < menu.size(); ++arm) actions_.append(menu[arm]);
    return {menu.size(), actions_.size() - menu.size(), false};
  }
  const Index start = length(lists_);
  for (Index arm = 0; arm < menu.size(); ++arm) lists_.push_back(actions_.intern(menu[arm]));
  const auto jumps = [](Index row, Index next) { return next != row + 1; };
  if (std::adjacent_find(lists_.begin() + start, lists_.end(), jumps) != lists_.end())
    return {menu.size(), start, true};
  const Index first = lists_[start];  // A run of rows needs no list.
  lists_.resize(start);
  return {menu.size(), first, false};
}

}  // namespace ivbandit::detail
