// Rounds that were played, kept as raw inputs so that they outlast any change of features.
#pragma once

#include <vector>

#include "ivbandit/data/rounds.hpp"
#include "ivbandit/data/row_store.hpp"

namespace ivbandit::detail {

// Each place of a slate is a round of its own.
struct Place {
  Index index = 0;
  Index count = 0;           // 0 unless it is part of a slate.
  bool is_shuffled = false;  // Whether that slate's order was random.
};

struct PlayedRound {
  Span<double> context;
  Menu actions;            // K rows of da columns.
  MatrixView instruments;  // (1, dz) or (K, dz)
  Span<double> probabilities;
  Index chosen = 0;
  // Positive if the action was drawn from an interval. The arms are then that action, a second draw
  // that was as likely to be played, and the interval's ends.
  double density = 0;
  Pairs pairs = {};  // Of the context.
  Place place = {};

  Index arms() const { return actions.size(); }
  Span<double> instrument(Index arm) const {
    return instruments.row(instruments.rows() == 1 ? 0 : arm);
  }
  // As if it had offered just this arm.
  PlayedRound only(Index arm) const {
    return {
        context, actions.only(arm), instruments.empty() ? MatrixView() : instrument(arm), {}, 0, 0,
        pairs};
  }
};

// [context, action] for every arm: (K, dc + da).
Matrix inputs_of(const PlayedRound& round);

struct RewardedRound : PlayedRound {
  Index taken = 0;
  double reward = 0;
};

// A round costs memory for what is new in it: each distinct action of more than a few columns is
// stored once, in whichever rounds and places it is offered.
class RoundStore {
 public:
  RoundStore() = default;
  explicit RoundStore(const Layout& layout) : layout_(layout), actions_(layout.action) {}

  const Layout& layout() const { return layout_; }
  Index size() const { return length(entries_); }
  Index numbers_stored() const { return values_.size() + actions_.size() * layout_.action; }

  // `same_menu` says that the actions are known to be those of the last round.
  void add(const PlayedRound& round, bool same_menu = false);

  // Valid until the store next changes.
  PlayedRound operator[](Index i) const;
  void clear();

 private:
  struct MenuPlace {
    Index arms = 0;
    Index first = 0;        // Its first row in actions_,
    bool listed = false;    // or the first entry of its list of rows in lists_,
    bool numbered = false;  // unless it needs neither.
    Index keys = 0;         // Where the keys of any items start among the values,
    Index key_columns = 0;  // and how many each has.
  };

  struct Entry {
    MenuPlace menu;
    Index values = 0;  // Where its context, probabilities, instruments and pairs start.
    Index chosen = 0;
    double density = 0;
    Index pair_cells = 0;
    Place place;
  };

  Menu menu_at(const MenuPlace& place) const {
    if (place.numbered) return Menu::numbered(place.arms, layout_.action);
    const Menu menu =
        place.listed ? Menu(actions_.view(), Span<Index>(lists_).segment(place.first, place.arms))
                     : Menu(actions_.view().middle_rows(place.first, place.arms));
    return place.key_columns == 0
               ? menu
               : menu.of_items({values_.data() + place.keys, place.arms, place.key_columns});
  }

  MenuPlace store(const Menu& menu);

  Layout layout_;
  std::vector<Entry> entries_;
  Tape values_;
  RowStore actions_;
  std::vector<Index> lists_;
};

}  // namespace ivbandit::detail
