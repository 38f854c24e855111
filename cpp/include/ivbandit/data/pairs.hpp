// What a record holds beyond a row's fixed columns: pairs of a key and a value.
#pragma once

#include <algorithm>
#include <vector>

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

// A key is made from a hash. It lies above the number of any column, and a double holds it exactly.
inline constexpr Index kFirstKey = 0x1'0000'0000;

inline bool is_keyed(Index column) { return column >= kFirstKey; }

inline Index key_from(std::uint64_t hash) {
  constexpr unsigned kDroppedBits = 12;
  return kFirstKey + static_cast<Index>(hash >> kDroppedBits);
}

// Cells [key, value, key, value, ...] in rising order of the keys. Zeros may follow them.
class Pairs {
 public:
  Pairs() = default;
  explicit Pairs(Span<double> cells) : cells_(cells.begin()), size_(cells.size() / 2) {
    while (size_ > 0 && cells_[2 * size_ - 2] == 0) --size_;
  }
  // Those that follow so many fixed columns.
  static Pairs after(Span<double> row, Index fixed) {
    return Pairs(row.segment(fixed, row.size() - fixed));
  }

  Index size() const { return size_; }
  Index key(Index k) const { return static_cast<Index>(cells_[2 * k]); }
  double value(Index k) const { return cells_[2 * k + 1]; }
  Span<double> cells() const { return {cells_, 2 * size_}; }

  // For what comes from a caller or a file.
  static bool are_sound(Span<double> cells) {
    const Pairs pairs(cells);
    double last = kFirstKey - 1;
    for (Index k = 0; k < pairs.size(); ++k) {
      if (!(cells[2 * k] > last && cells[2 * k] < 2 / kEpsilon && std::isfinite(pairs.value(k))))
        return false;
      last = cells[2 * k];
    }
    return cells.size() % 2 == 0;
  }

 private:
  const double* cells_ = nullptr;
  Index size_ = 0;
};

// A column of a row that has so many fixed ones, and then pairs. A key that it lacks has the value
// 0.
inline double cell_of(Span<double> row, Index fixed, Index column) {
  if (!is_keyed(column)) return row[column];
  const double* pairs = row.begin() + fixed;
  const auto wanted = static_cast<double>(column);
  for (Index low = 0, high = (row.size() - fixed) / 2; low < high;) {
    const Index middle = (low + high) / 2;
    const double key = pairs[2 * middle];
    if (key == wanted) return pairs[2 * middle + 1];
    if (key != 0 && key < wanted) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return 0;
}

// A table as wide as the longest of these rows. row(i) gives the two parts of each.
template <typename Row>
RowMatrix padded_rows(Index count, Index least_width, const Row& row) {
  Index width = least_width;
  for (Index i = 0; i < count; ++i) {
    const auto [head, tail] = row(i);
    width = std::max(width, head.size() + tail.size());
  }
  RowMatrix result(count, width);
  for (Index i = 0; i < count; ++i) {
    const auto [head, tail] = row(i);
    double* const first = result.data() + i * width;
    std::fill(std::copy(tail.begin(), tail.end(), std::copy(head.begin(), head.end(), first)),
              first + width, 0.0);
  }
  return result;
}

}  // namespace ivbandit::detail
