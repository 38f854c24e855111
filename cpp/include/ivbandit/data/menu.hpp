// The actions on offer in one round, and the keys by which an arm is known from round to round.
#pragma once

#include <algorithm>
#include <array>

#include "ivbandit/base/hash.hpp"
#include "ivbandit/base/limits.hpp"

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

// An arm is the same arm wherever it has the same action. The key of a one-hot action is its
// column. Any other has a negative key, made from a hash, which a double holds exactly.
using ArmKey = Index;

inline bool is_numbered(ArmKey key) { return key >= 0; }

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
  Menu() = default;
  Menu(MatrixView actions) : table_(actions) {}
  Menu(MatrixView table, Span<Index> listed) : table_(table), listed_(listed) {}

  static Menu numbered(Index arms, Index columns) {
    Menu menu(MatrixView(nullptr, arms, columns));
    menu.numbered_ = true;
    return menu;
  }

  bool is_numbered() const { return numbered_; }
  Index size() const { return listed_.empty() ? table_.rows() : listed_.size(); }
  Span<double> operator[](Index arm) const {
    if (numbered_) return one_hot_row(arm, table_.cols());
    return table_.row(listed_.empty() ? arm : listed_[arm]);
  }
  ArmKey key(Index arm) const {
    return numbered_ && table_.cols() > 1 ? arm : key_of((*this)[arm]);
  }

  // Whether the two are views of the same memory, which is quick to tell.
  bool is(const Menu& other) const {
    return table_.values().begin() == other.table_.values().begin() &&
           listed_.begin() == other.listed_.begin() && size() == other.size();
  }

  bool operator==(const Menu& other) const {
    if (size() != other.size() || numbered_ != other.numbered_) return false;
    if (numbered_) return true;
    if (listed_.empty() && other.listed_.empty())
      return same_bits(table_.values(), other.table_.values());
    for (Index arm = 0; arm < size(); ++arm) {
      if (!same_bits((*this)[arm], other[arm])) return false;
    }
    return true;
  }

 private:
  MatrixView table_;
  Span<Index> listed_;
  bool numbered_ = false;
};

}  // namespace ivbandit::detail
