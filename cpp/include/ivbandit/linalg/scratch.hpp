// Memory that only ever grows, so that a warm loop allocates nothing.
#pragma once

#include <cstring>
#include <utility>
#include <vector>

#include "ivbandit/base/archive.hpp"
#include "ivbandit/linalg/simd.hpp"

namespace ivbandit::detail {

// Working memory. A copy starts empty: the contents are never state.
class Scratch {
 public:
  using Block = Eigen::Map<Matrix, Eigen::Unaligned, Eigen::OuterStride<>>;

  Scratch() = default;
  Scratch(const Scratch& /*other*/) {}
  Scratch(Scratch&&) noexcept = default;
  Scratch& operator=(Scratch other) noexcept {
    storage_.swap(other.storage_);
    return *this;
  }
  ~Scratch() = default;

  // Columns start on whole packets, and never a large power of two apart: those would all compete
  // for the same few sets of the cache.
  Block matrix(Index rows, Index cols) {
    Index stride = simd::padded(rows);
    if (stride % 64 == 0) stride += 8;
    return {reserve(stride * cols), rows, cols, Eigen::OuterStride<>(stride)};
  }
  Eigen::Map<Vector> vector(Index size) { return {reserve(size), size}; }
  bool empty() const { return storage_.size() == 0; }

 private:
  double* reserve(Index size) {
    if (storage_.size() < size) storage_.resize(size);
    return storage_.data();
  }

  Vector storage_;
};

// Numbers that arrive a few at a time, which a vector takes several times slower.
class Tape {
 public:
  Tape() = default;
  Tape(const Tape& other) : storage_(other.storage_.head(other.size_)), size_(other.size_) {}
  Tape(Tape&& other) noexcept { *this = std::move(other); }
  Tape& operator=(const Tape& other) { return *this = Tape(other); }
  Tape& operator=(Tape&& other) noexcept {
    storage_.swap(other.storage_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Tape() = default;

  Index size() const { return size_; }
  const double* data() const { return storage_.data(); }
  void clear() { size_ = 0; }

  // Returns where the first part starts.
  template <typename... Parts>
  Index append(const Parts&... parts) {
    const Index start = size_;
    size_ += (parts.size() + ...);
    if (size_ > storage_.size()) grow();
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

  void serialize(Archive& archive) {
    std::vector<double> used(data(), data() + size_);
    archive(used);
    if (!archive.loading()) return;
    size_ = length(used);
    storage_ = Span<double>(used).vector();
  }

 private:
  // Pages cost nothing until they are touched, so long strides save copies and waste little.
  void grow() { storage_.conservativeResize(size_ * (size_ < 100'000 ? 8 : 2)); }

  Vector storage_;
  Index size_ = 0;
};

}  // namespace ivbandit::detail
