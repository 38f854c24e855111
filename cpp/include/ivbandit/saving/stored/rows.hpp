// How raw rows and rounds are saved.
#pragma once

#include "ivbandit/data/history.hpp"
#include "ivbandit/data/reward_summary.hpp"
#include "ivbandit/data/sample.hpp"
#include "ivbandit/evidence/moments.hpp"
#include "ivbandit/saving/archive.hpp"

namespace ivbandit::detail {

template <>
struct Stored<Layout> {
  static void transfer(Archive& archive, Layout& layout) {
    archive("context", layout.context)("action", layout.action)("instrument", layout.instrument);
    archive("instruments_by_arm", layout.instruments_by_arm)
        .if_present("has_records", layout.has_records, layout.has_records);
    archive.check_below(std::array{layout.context, layout.action - 1, layout.instrument},
                        limits::kColumns);
  }
};

template <>
struct Stored<RewardSigns> {
  static void transfer(Archive& archive, RewardSigns& signs) {
    archive("count", signs.count)("negative", signs.negative)("sum", signs.sum);
    archive("success", signs.success)("others", signs.others);
  }
};

template <>
struct Stored<SampleStore> {
  static void transfer(Archive& archive, SampleStore& rows) {
    archive("X", rows.X_)("y", rows.y_)("Z", rows.Z_)("weights", rows.weights_);
    archive.check_below(std::array{rows.X_.columns(), rows.Z_.columns()}, limits::kColumns);
    archive.check(rows.X_.size() == rows.size() && rows.Z_.size() == rows.size() &&
                  (rows.weights_.empty() || length(rows.weights_) == rows.size()));
  }
};

template <>
struct Stored<KeptRows> {
  static void transfer(Archive& archive, KeptRows& kept) {
    archive("rows", kept.rows_).count("seen", kept.seen_).count("stride", kept.stride_);
    archive.check(kept.stride_ > 0 && (!kept.complete() || kept.seen_ == kept.rows_.size()) &&
                  kept.view().sample_weight.size() == kept.rows_.size());
  }
};

// What only a round of records, or a place in a slate, has.
struct RoundExtras {
  std::vector<double> pairs, item_keys;
  Place place;
};

template <>
struct Stored<RoundExtras> {
  static void transfer(Archive& archive, RoundExtras& extras) {
    Place& place = extras.place;
    archive("pairs", extras.pairs)("item_keys", extras.item_keys);
    archive.count("place", place.index)
        .count("places", place.count)("is_shuffled", place.is_shuffled);
    archive.check(Pairs::are_sound(extras.pairs) && place.count <= limits::kPlaces &&
                  place.index < std::max<Index>(place.count, 1));
  }
};

// Rounds as a file has them. Round i offers the next menu_sizes[i] of the rows of `actions` that
// `menus` lists, or the actions of the round before if that size is 0. A size of -K stands for K
// numbered arms.
class RoundTable {
 public:
  explicit RoundTable(const Layout& layout)
      : layout_(layout),
        actions_(layout.action),
        contexts_(layout.context),
        instruments_(layout.instrument) {}

  Index size() const { return length(chosen_); }

  // The rounds must stay where they are until the last has been added.
  void add(const PlayedRound& round) {
    const bool repeats = round.actions.is(std::exchange(last_, round.actions));
    const Index size = round.actions.is_numbered() ? -round.arms() : round.arms();
    menu_sizes_.push_back(repeats ? 0 : size);
    for (Index a = 0; a < menu_sizes_.back(); ++a)
      menus_.push_back(actions_.intern(round.actions[a]));
    contexts_.append(round.context);
    instruments_.append_all(round.instruments);
    probabilities_.insert(probabilities_.end(), round.probabilities.begin(),
                          round.probabilities.end());
    chosen_.push_back(round.chosen);
    const Span<double> keys = repeats ? Span<double>() : round.actions.item_keys().values();
    if (!keys.empty() || round.pairs.size() > 0 || round.place.count > 0) {
      extras_[length(chosen_) - 1] = {{round.pairs.cells().begin(), round.pairs.cells().end()},
                                      {keys.begin(), keys.end()},
                                      round.place};
    }
    if (round.density == 0) return;
    if (!densities_) densities_.emplace();
    densities_->resize(chosen_.size());
    densities_->back() = round.density;
  }

  // Calls visit(round, whether it repeats the last menu) for each round that was loaded.
  template <typename Visit>
  void each(const Visit& visit) const {
    const RoundExtras none;
    Menu menu;
    Index listed = 0;
    Index arms = 0;
    Index instruments = 0;
    for (Index i = 0; i < size(); ++i) {
      const Index fresh = menu_sizes_[i];
      const bool may_be_numbered = layout_.action <= limits::kNumberedArms;
      require_whole(fresh >= (may_be_numbered ? -layout_.action : 0) &&
                    fresh <= std::min(length(menus_) - listed, limits::kArms));
      if (fresh < 0) menu = Menu::numbered(-fresh, layout_.action);
      if (fresh > 0) menu = {actions_.view(), Span<Index>(menus_).segment(listed, fresh)};
      const Index K = menu.size();
      const auto found = extras_.find(i);
      const RoundExtras& extras = found != extras_.end() ? found->second : none;
      if (fresh > 0 && !extras.item_keys.empty()) {
        menu = menu.of_items({extras.item_keys.data(), K, length(extras.item_keys) / K});
        require_whole(Menu::are_sound(menu.item_keys(), layout_.action));
      }
      const Index rows = layout_.instrument_rows(K);
      require_whole(chosen_[i] >= 0 && chosen_[i] < K && arms + K <= length(probabilities_) &&
                    instruments + rows <= instruments_.size());
      visit(PlayedRound{contexts_.view().row(i), menu,
                        instruments_.view().middle_rows(instruments, rows),
                        Span<double>(probabilities_).segment(arms, K), chosen_[i],
                        densities_ && i < length(*densities_) ? (*densities_)[i] : 0,
                        Pairs(extras.pairs), extras.place},
            fresh == 0);
      listed += std::max<Index>(fresh, 0);
      arms += K;
      instruments += rows;
    }
  }

  void transfer(Archive& archive) {
    archive("actions", actions_)("menu_sizes", menu_sizes_)("menus", menus_)("contexts", contexts_);
    archive("instruments", instruments_)("probabilities", probabilities_)("chosen", chosen_);
    archive("densities", densities_).if_present("extras", extras_, !extras_.empty());
    archive.check_shape(contexts_.view(), size(), layout_.context);
    archive.check(actions_.columns() == layout_.action &&
                  instruments_.columns() == layout_.instrument && length(menu_sizes_) == size());
    archive.check_below(menus_, actions_.size());
  }

 private:
  Layout layout_;
  RowStore actions_, contexts_, instruments_;
  std::vector<Index> menu_sizes_, menus_, chosen_;
  std::vector<double> probabilities_;
  std::optional<std::vector<double>> densities_;  // Up to the last round that has one.
  std::map<Index, RoundExtras> extras_;
  Menu last_;
};

// Transfers the rounds of a store, which knows its layout. Only those with keep(i) are saved.
template <typename Keep>
void transfer_rounds(Archive& archive, RoundStore& store, const Keep& keep) {
  RoundTable table(store.layout());
  for (Index i = 0; i < store.size(); ++i) {
    if (keep(i)) table.add(store[i]);
  }
  archive.record("rounds", [&] { table.transfer(archive); });
  if (archive.loading())
    table.each([&](const PlayedRound& round, bool same_menu) { store.add(round, same_menu); });
}

template <>
struct Stored<History> {
  static void transfer(Archive& archive, History& history) {
    archive("complete", history.complete_);
    archive.record("older", [&] { transfer_half(archive, history.older_); });
    archive.record("newer", [&] { transfer_half(archive, history.newer_); });
  }

  static void transfer_half(Archive& archive, History::Half& half) {
    transfer_rounds(archive, half.rounds, [](Index /*round*/) { return true; });
    archive("taken", half.taken)("rewards", half.rewards);
    archive.check(length(half.taken) == half.rounds.size() &&
                  length(half.rewards) == half.rounds.size());
    for (Index i = 0; i < half.rounds.size(); ++i)
      archive.check(half.taken[i] >= 0 && half.taken[i] < half.rounds[i].arms());
  }
};

template <>
struct Stored<Moments> {
  static void transfer(Archive& archive, Moments& moments) {
    archive("weight", moments.weight_)("mean", moments.mean_)("scatter", moments.scatter_);
    archive.check(moments.scatter_.rows() == moments.size() && moments.leading() <= moments.size());
  }
};

}  // namespace ivbandit::detail
