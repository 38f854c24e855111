#pragma once

#include "ivbandit/base/hash.hpp"
#include "ivbandit/data/row_store.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Tape::Tape(const Tape& other)
    : storage_(other.storage_.head(other.size_)), size_(other.size_) {}

IVBANDIT_INLINE Tape& Tape::operator=(Tape&& other) noexcept {
  storage_.swap(other.storage_);
  std::swap(size_, other.size_);
  return *this;
}

IVBANDIT_INLINE void Tape::reserve(Index size) {
  constexpr Index kSmall = 100'000;
  storage_.conservativeResize(size * (size < kSmall ? 8 : 2));
}

IVBANDIT_INLINE Index RowStore::intern(Span<double> row) {
  if (2 * (size_ + 1) > length(slots_)) widen_index();
  for (; indexed_ < size_; ++indexed_) {
    Index& slot = slot_of(view().row(indexed_));
    if (slot == kFree) slot = indexed_;
  }
  Index& slot = slot_of(row);
  if (slot == kFree) {
    append(row);
    slot = indexed_++;
  }
  return slot;
}

IVBANDIT_INLINE void RowStore::widen_index() {
  std::size_t slots = 16;
  while (static_cast<Index>(slots) < 4 * size_) slots *= 2;
  slots_.assign(slots, kFree);
  indexed_ = 0;
}

IVBANDIT_INLINE Index& RowStore::slot_of(Span<double> row) {
  for (std::uint64_t place = Hash().add_all(row).value();; ++place) {
    Index& slot = slots_[place & (slots_.size() - 1)];
    if (slot == kFree || std::equal(row.begin(), row.end(), view().row(slot).begin())) return slot;
  }
}

}  // namespace ivbandit::detail
