// Working memory that only ever grows, so that a warm loop allocates nothing.
#pragma once

#include <cstdint>
#include <utility>

#include "ivbandit/linalg/simd/loops.hpp"

namespace ivbandit::detail {

// A copy starts empty: the contents are never state.
template <typename T>
class ScratchOf {
 public:
  using Column = Eigen::Matrix<T, Eigen::Dynamic, 1>;
  using Block = Eigen::Map<Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>, Eigen::Unaligned,
                           Eigen::OuterStride<>>;

  ScratchOf() = default;
  ScratchOf(const ScratchOf& /*other*/) {}
  ScratchOf(ScratchOf&&) noexcept = default;
  ScratchOf& operator=(ScratchOf other) noexcept {
    storage_.swap(other.storage_);
    return *this;
  }
  ~ScratchOf() = default;

  // Columns start on cache lines, and never a large power of two apart: those would all compete for
  // the same few sets of the cache.
  Block matrix(Index rows, Index cols) {
    Index lines = (rows + kLine - 1) / kLine;
    if (lines % 8 == 0) ++lines;
    return {reserve(lines * kLine * cols), rows, cols, Eigen::OuterStride<>(lines * kLine)};
  }
  Eigen::Map<Column> vector(Index size) { return {reserve(size), size}; }

 private:
  static constexpr Index kLine = simd::kCacheLine / sizeof(T);

  T* reserve(Index size) {
    if (storage_.size() < size + kLine) storage_.resize(size + kLine);
    const auto address = reinterpret_cast<std::uintptr_t>(storage_.data());
    const auto skipped = static_cast<Index>((0 - address) % simd::kCacheLine / sizeof(T));
    return storage_.data() + skipped;
  }

  Column storage_;
};

using Scratch = ScratchOf<double>;

// A cache that copies of its owner do not take with them.
template <typename Cache>
struct Transient : Cache {
  Transient() = default;
  Transient(const Transient& /*other*/) : Cache() {}
  Transient(Transient&& /*other*/) noexcept : Cache() {}
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it reads nothing of the other.
  Transient& operator=(const Transient& /*other*/) { return *this; }
  Transient& operator=(Transient&& /*other*/) noexcept { return *this; }
  ~Transient() = default;  // NOLINT(modernize-use-override): only some caches have a virtual one.
};

}  // namespace ivbandit::detail
