// Matrix products in panels, so that large ones use threads and can be interrupted.
#pragma once

#include "ivbandit/base/execution.hpp"
#include "ivbandit/base/per_thread.hpp"
#include "ivbandit/linalg/scratch.hpp"
#include "ivbandit/linalg/simd/choice.hpp"

namespace ivbandit::detail {

inline constexpr Index kPanelWidth = 192;

// Every product goes through these. One of Eigen's own would run on the baseline instruction set,
// and add seconds to the build of whoever includes these headers.

template <typename T>
void add_tiles(simd::Product<T> product) {
  // A copy of the left operand pays if that outgrows the first-level cache and is read often.
  constexpr Index kCachedEntries = 4096;
  constexpr Index kOften = 48;
  auto& packing = per_thread<ScratchOf<T>, simd::Product<T>>();
  if (product.left.down != 1 ||
      (product.out.cols >= kOften && product.out.rows * product.depth > kCachedEntries))
    product.packing = packing.vector(simd::kPackedRows * simd::kPackedDepth).data();
  simd::loops_of<T>().add_product(product);
}

// out += sign A B, where B is any operand.
template <typename T>
void add_product_with(simd::Block<const T> A, simd::Operand<T> B, simd::Block<T> out, T sign) {
  if (out.cols == 1) return simd::loops_of<T>().add_columns(A, B.data, B.down, sign, out.data);
  add_tiles<T>({{A.data, 1, A.stride}, B, A.cols, out, sign});
}

// out += A' B. If `lower`, what lies above the diagonal is not needed, and may change.
template <typename T>
void add_inner_products_of(simd::Block<const T> A, simd::Block<const T> B, simd::Block<T> out,
                           bool lower) {
  // Tiles must first transpose A, and dot products must end with a sum across their packets.
  constexpr Index kFewColumns = 64;
  constexpr Index kCachedRows = 1024;
  if (out.cols > std::min(kFewColumns, A.rows) && out.cols > 1)
    return add_tiles<T>({{A.data, A.stride, 1}, {B.data, 1, B.stride}, A.rows, out, 1, lower});
  for_blocks(A.rows, kCachedRows, [&](Index first, Index count) {
    simd::loops_of<T>().add_dots({A.data + first, count, A.cols, A.stride},
                                 {B.data + first, count, B.cols, B.stride}, out, 1, lower);
  });
}

// out += sign A B.  A: (n, p).  B: (p, q).
inline void add_product(const MatrixIn& A, const MatrixIn& B, MatrixOut out, double sign = 1) {
  add_product_with(simd::reading(A), {B.data(), 1, B.outerStride()}, simd::writing(out), sign);
}

// out += sign A B'.  A: (n, p).  B: (q, p).
inline void add_product_transposed(const MatrixIn& A, const MatrixIn& B, MatrixOut out,
                                   double sign = 1) {
  add_product_with(simd::reading(A), {B.data(), B.outerStride(), 1}, simd::writing(out), sign);
}

// out += A' B.  A: (n, p).  B: (n, q).
inline void add_inner_products(const MatrixIn& A, const MatrixIn& B, MatrixOut out) {
  add_inner_products_of(simd::reading(A), simd::reading(B), simd::writing(out), false);
}

// out += sign A x.  A: (n, p).  x: (p).
inline void add_columns(const MatrixIn& A, const VectorIn& x, VectorOut out, double sign = 1) {
  simd::loops().doubles.add_columns(simd::reading(A), x.data(), 1, sign, out.data());
}

// For long vectors.
double dot(const VectorIn& u, const VectorIn& v);

// out += scale u v'.
inline void add_outer(const VectorIn& u, const VectorIn& v, MatrixOut out, double scale = 1) {
  simd::loops().add_outer(u.data(), v.data(), scale, simd::writing(out));
}

// out = the squared length of each row of A R.  A: (n, p).  R: (p, p), zero below its diagonal.
inline void write_squared_lengths(const MatrixIn& A, const MatrixIn& R, VectorOut out) {
  simd::loops().write_squared_lengths(simd::reading(A), simd::reading(R), out.data());
}

// Clearing gigabytes takes seconds, so this has checkpoints.
Matrix zeros(Index rows, Index cols, const Execution& execution);

// A' B
Matrix inner_products(const MatrixIn& A, const MatrixIn& B, const Execution& execution = {});

// A B
Matrix product(const MatrixIn& A, const MatrixIn& B, const Execution& execution = {});

// S += the first q columns of A' B, on and below the diagonal. What lies above it may change.
// A, B: (n, p).  S: (p, q), q <= p.
void add_lower_products(const MatrixIn& A, const MatrixIn& B, MatrixOut S,
                        const Execution& execution);

// The same for A' A.
void add_lower_products(const MatrixIn& A, MatrixOut S, const Execution& execution = {});
Matrix side_by_side(const MatrixIn& left, const MatrixIn& right);
Matrix stacked(const MatrixIn& top, const MatrixIn& bottom);

// Copies the lower triangle of a square matrix over its upper one.
void mirror_lower(MatrixOut S, const Execution& execution = {});

// A' A, in full.
Matrix squares_of(const MatrixIn& A, const Execution& execution = {});

}  // namespace ivbandit::detail
