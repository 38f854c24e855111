// The points that were played, each once, with its number of rewards and their sum.
#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "ivbandit/base/archive.hpp"
#include "ivbandit/base/limits.hpp"
#include "ivbandit/base/random.hpp"
#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

class TalliedRows {
 public:
  // A refit reads at most this many rows.
  static constexpr Index kCap = 4096;

  TalliedRows() = default;
  explicit TalliedRows(Index columns) : columns_(columns) {}

  Index size() const { return length(counts_); }
  MatrixView points() const { return {points_.data(), size(), columns_}; }
  Span<double> counts() const { return counts_; }
  Span<double> sums() const { return sums_; }

  // Needs size() < kCap.
  void add(Span<double> x, double count, double sum) {
    if (slots_.empty()) index_rows();
    std::int16_t& slot = slot_of(x);
    if (slot < 0) {
      slot = static_cast<std::int16_t>(size());
      points_.insert(points_.end(), x.begin(), x.end());
      counts_.push_back(0);
      sums_.push_back(0);
    }
    counts_[slot] += count;
    sums_[slot] += sum;
  }

  void drop_first(Index count) {
    points_.erase(points_.begin(), points_.begin() + count * columns_);
    counts_.erase(counts_.begin(), counts_.begin() + count);
    sums_.erase(sums_.begin(), sums_.begin() + count);
    slots_.clear();
  }

  void serialize(Archive& archive) {
    archive(columns_, points_, counts_, sums_);
    archive.check(columns_ >= 0 && columns_ < limits::kColumns && size() <= kCap);
    archive.check(length(points_) == size() * columns_ && length(sums_) == size());
  }

 private:
  static constexpr std::uint64_t kSlots = 2 * kCap;

  void index_rows() {
    slots_.assign(kSlots, -1);
    for (Index i = 0; i < size(); ++i) slot_of(points().row(i)) = static_cast<std::int16_t>(i);
  }

  // Open addressing in a table that is never more than half full, and so never allocates.
  std::int16_t& slot_of(Span<double> x) {
    std::uint64_t hash = 0;
    for (const double value : x) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, &value, sizeof bits);
      hash = scramble(hash ^ bits);
    }
    for (;; ++hash) {
      std::int16_t& slot = slots_[hash % kSlots];
      if (slot < 0 || std::equal(x.begin(), x.end(), points().row(slot).begin())) return slot;
    }
  }

  Index columns_ = 0;
  std::vector<double> points_, counts_, sums_;
  std::vector<std::int16_t> slots_;  // Rows by hash; made when needed.
};

}  // namespace ivbandit::detail
