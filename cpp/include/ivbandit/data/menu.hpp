// The actions on offer in one round, and the keys by which an arm is known from round to round.
#pragma once

#include <algorithm>
#include <array>

#include "ivbandit/base/hash.hpp"
#include "ivbandit/base/limits.hpp"
#include "ivbandit/data/pairs.hpp"

namespace ivbandit::detail {

// Row k of an identity matrix. Every such row is a window on one array, so none takes memory.
inline Span<double> one_hot_row(Index k, Index columns) {
  static const auto zeros_around_one = [] {
    std::array<double, 2 * limits::kNumberedArms> values{};
    values[limits::kNumberedArms] = 1;
    return values;
  }();
  return {zeros_around_one.data() + limits::kNumberedArms - k, columns};
}

// An item is the same arm wherever it has the same name, and any other arm wherever it has the same
// action. The key of a one-hot action is its column, and that of an item is as a pair's, unless it
// has such a column. Any other is negative, and made from a hash, which a double holds exactly.
using ArmKey = Index;

// Whether the arm is known by a number or a name.
inline bool is_named(ArmKey key) { return key >= 0; }
inline bool is_numbered(ArmKey key) { return is_named(key) && !is_keyed(key); }

inline ArmKey hashed_key(const Hash& hash) {
  constexpr unsigned kDroppedBits = 12;
  return -1 - static_cast<ArmKey>(hash.value() >> kDroppedBits);
}

inline ArmKey key_of(Span<double> action) {
  const auto is_set = [](double value) { return value != 0; };
  const double* first = std::find_if(action.begin(), action.end(), is_set);
  const bool one_hot = action.size() > 1 && action.size() <= limits::kNumberedArms &&
                       first != action.end() && *first == 1 &&
                       std::none_of(first + 1, action.end(), is_set);
  return one_hot ? first - action.begin() : hashed_key(Hash().add_all(action));
}

// All rows of a table, those of them that are listed, or the first rows of an identity matrix.
class Menu {
 public:
  // An item has a row beside its action: [its key, the key of its version, pairs].
  static constexpr Index kKeys = 2;

  Menu() = default;
  Menu(MatrixView actions) : table_(actions) {}
  Menu(MatrixView table, Span<Index> listed) : table_(table), listed_(listed) {}

  static Menu numbered(Index arms, Index columns) {
    Menu menu(MatrixView(nullptr, arms, columns));
    menu.numbered_ = true;
    return menu;
  }

  Menu of_items(MatrixView item_keys) const {
    Menu menu = *this;
    menu.item_keys_ = item_keys;
    return menu;
  }
  Menu only(Index arm) const {
    return Menu(MatrixView((*this)[arm]))
        .of_items(has_items() ? item_keys_.middle_rows(arm, 1) : MatrixView());
  }

  bool is_numbered() const { return numbered_; }
  bool has_items() const { return !item_keys_.empty(); }
  MatrixView item_keys() const { return item_keys_; }
  Index size() const { return listed_.empty() ? table_.rows() : listed_.size(); }
  Span<double> operator[](Index arm) const {
    if (numbered_) return one_hot_row(arm, table_.cols());
    return table_.row(listed_.empty() ? arm : listed_[arm]);
  }
  ArmKey key(Index arm) const {
    if (has_items()) return static_cast<ArmKey>(item_keys_(arm, 0));
    return numbered_ && table_.cols() > 1 ? arm : key_of((*this)[arm]);
  }
  // It changes with an item's features.
  ArmKey version(Index arm) const {
    return has_items() ? static_cast<ArmKey>(item_keys_(arm, 1)) : key(arm);
  }
  Pairs pairs(Index arm) const {
    return has_items() ? Pairs::after(item_keys_.row(arm), kKeys) : Pairs();
  }

  // For what comes from a caller or a file, where actions have so many columns.
  static bool are_sound(MatrixView item_keys, Index columns) {
    const auto is_key = [&](double key) {
      return std::abs(key) < 2 / kEpsilon &&
             (key < static_cast<double>(std::min(columns, limits::kNumberedArms)) ||
              key >= kFirstKey);
    };
    for (Index a = 0; a < item_keys.rows() && item_keys.cols() > 0; ++a) {
      const Span<double> row = item_keys.row(a);
      if (row.size() < kKeys || !is_key(row[0]) || !is_key(row[1]) ||
          !Pairs::are_sound(row.segment(kKeys, row.size() - kKeys)))
        return false;
    }
    return true;
  }

  // Whether the two are views of the same memory, which is quick to tell.
  bool is(const Menu& other) const {
    return table_.values().begin() == other.table_.values().begin() &&
           listed_.begin() == other.listed_.begin() && size() == other.size() &&
           item_keys_.values().begin() == other.item_keys_.values().begin();
  }

  bool operator==(const Menu& other) const {
    if (size() != other.size() || numbered_ != other.numbered_) return false;
    if (numbered_) return true;
    if (has_items() || other.has_items())
      return same_bits(item_keys_.values(), other.item_keys_.values());
    if (listed_.empty() && other.listed_.empty())
      return same_bits(table_.values(), other.table_.values());
    for (Index arm = 0; arm < size(); ++arm) {
      if (!same_bits((*this)[arm], other[arm])) return false;
    }
    return true;
  }

 private:
  MatrixView table_, item_keys_;
  Span<Index> listed_;
  bool numbered_ = false;
};

}  // namespace ivbandit::detail
