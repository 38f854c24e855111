// Working memory that only ever grows, so that a warm loop allocates nothing.
#pragma once

#include <utility>

#include "ivbandit/linalg/simd.hpp"

namespace ivbandit::detail {

// A copy starts empty: the contents are never state.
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
  // With rows of zeros below, up to a whole number of packets.
  Block padded_matrix(Index rows, Index cols) {
    Block block = matrix(simd::padded(rows), cols);
    for (Index i = rows; i < block.rows(); ++i) block.row(i).setZero();
    return block;
  }
  Eigen::Map<Vector> vector(Index size) { return {reserve(size), size}; }

 private:
  double* reserve(Index size) {
    if (storage_.size() < size) storage_.resize(size);
    return storage_.data();
  }

  Vector storage_;
};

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
