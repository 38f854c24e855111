// Rows that arrive one at a time. Whatever keeps rounds, arms or samples keeps them in this.
#pragma once

#include <cstring>
#include <utility>
#include <vector>

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

// Numbers that arrive a few at a time, which a std::vector takes several times more slowly. Its
// memory only ever grows, so that a warm loop allocates nothing.
class Tape {
 public:
  Tape() = default;
  Tape(const Tape& other);
  Tape(Tape&& other) noexcept { *this = std::move(other); }
  Tape& operator=(const Tape& other) { return *this = Tape(other); }
  Tape& operator=(Tape&& other) noexcept;
  ~Tape() = default;

  Index size() const { return size_; }
  const double* data() const { return storage_.data(); }
  void clear() { size_ = 0; }

  // Returns where the first part starts.
  template <typename... Parts>
  Index append(const Parts&... parts) {
    const Index start = size_;
    const Index end = start + (length(parts) + ...);
    if (end > storage_.size()) reserve(end);
    size_ = end;
    double* to = storage_.data() + start;
    const auto copy = [&](Span<double> part) {
      Index i = 0;
      for (; i + 2 <= part.size(); i += 2) std::memcpy(to + i, &part[i], 2 * sizeof(double));
      if (i < part.size()) to[i] = part[i];
      to += part.size();
    };
    (copy(parts), ...);
    return start;
  }

 private:
  // Pages cost nothing until they are touched, so long strides save copies and waste little.
  void reserve(Index size);

  Vector storage_;
  Index size_ = 0;
};

// A table that grows by rows. Views of it are valid until it next changes.
class RowStore {
 public:
  explicit RowStore(Index columns = 0) : columns_(columns) {}
  explicit RowStore(MatrixView rows) : columns_(rows.cols()) { append_all(rows); }

  Index size() const { return size_; }
  Index columns() const { return columns_; }
  MatrixView view() const { return {values_.data(), size_, columns_}; }

  // Appends one row, which may come in parts that are laid side by side.
  template <typename... Parts>
  void append(const Parts&... parts) {
    values_.append(parts...);
    ++size_;
  }

  void append_all(MatrixView rows) {
    values_.append(rows.values());
    size_ += rows.rows();
  }

  // The number of the first row that equals `row`, which is appended if there is none.
  Index intern(Span<double> row);

  void clear() {
    values_.clear();
    slots_.clear();
    size_ = indexed_ = 0;
  }

 private:
  static constexpr Index kFree = -1;

  // The index is a hash table with open addressing. It is never more than half full.
  void widen_index();
  Index& slot_of(Span<double> row);

  Index columns_;
  Index size_ = 0;
  Tape values_;
  std::vector<Index> slots_;
  Index indexed_ = 0;  // Rows from this one on wait for the next call of intern.
};

}  // namespace ivbandit::detail
