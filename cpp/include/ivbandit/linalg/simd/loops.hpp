// The loops that take most of the time. They alone are compiled once for each instruction set.
// Their matrices are column-major, and no result depends on where in memory an input lies.
#pragma once

#include "ivbandit/base/types.hpp"

// Before a short loop of fixed length, so that the small arrays it indexes stay in registers.
#if defined(__GNUC__)
#define IVBANDIT_UNROLL _Pragma("GCC unroll 32")
#else
#define IVBANDIT_UNROLL
#endif

namespace ivbandit::detail::simd {

// Entry (i, j) is data[i + j stride].
template <typename T>
struct Block {
  T* data;
  Index rows, cols, stride;
};

// Entry (i, j) is data[i down + j across]. One of the two steps is 1.
template <typename T>
struct Operand {
  const T* data;
  Index down, across;
};

// out += sign left right.  left: (out.rows, depth).  right: (depth, out.cols).
template <typename T>
struct Product {
  Operand<T> left, right;
  Index depth;
  Block<T> out;
  T sign = 1;
  bool lower = false;    // Entries above the diagonal are not needed, and may change in any way.
  T* packing = nullptr;  // Room for kPackedRows kPackedDepth numbers, unless left.down is 1.
};

// A block of the left operand of this size stays in the second-level cache.
inline constexpr Index kPackedRows = 192;
inline constexpr Index kPackedDepth = 256;
inline constexpr Index kMostWhitened = 64;  // Beyond this, halves and products are quicker.
inline constexpr Index kCacheLine = 64;     // In bytes. It is also the widest vector.

// Those that come in single precision too.
template <typename T>
struct LoopsOf {
  void (*add_product)(const Product<T>& product);
  // out += sign A x, with x[j step] for entry j.
  void (*add_columns)(Block<const T> A, const T* x, Index step, T sign, T* out);
  // out += sign A' B. It repacks nothing, which suits a B of few columns.
  void (*add_dots)(Block<const T> A, Block<const T> B, Block<T> out, T sign, bool lower);
  // X <- X L^-T.  L: lower triangular, with at most kMostWhitened columns.
  void (*whiten_rows)(Block<const T> L, Block<T> X);

  // out += R' x.  R: the last columns of an upper triangular matrix.
  void (*add_loadings)(Block<const T> R, const T* x, T* out);
  // For each column j of such an R in turn, both at once:
  //   R_j <- keeps[j] R_j + takes[j] u,      u <- u + loadings[j] R_j
  void (*sweep_root)(Block<T> R, const T* keeps, const T* takes, const T* loadings, T* u);

  // out[i] = |row i of X - y|^2, with y[j step] for entry j.
  void (*write_distances)(Block<const T> X, const T* y, Index step, T* out);
  // From squared distances to the Matern kernel with nu = 0.5, 1.5 or 2.5, or the RBF for nu = 0.
  void (*apply_profile)(double nu, const T* squares, Index n, T* out);

  // x <- (x - centre) scale.
  void (*shift_and_scale)(T centre, T scale, Index n, T* x);
};

struct Loops {
  const char* name;
  LoopsOf<double> doubles;
  LoopsOf<float> floats;

  // out[i] = the squared length of row i of A R.  R: zero below its diagonal.
  void (*write_squared_lengths)(Block<const double> A, Block<const double> R, double* out);
  // out[i] = sum_j weights[j] A(i, j)^2.
  void (*write_weighted_squares)(Block<const double> A, const double* weights, double* out);
  // out += scale u v'.
  void (*add_outer)(const double* u, const double* v, double scale, Block<double> out);
  // out = scale (x - centre) factors, entry by entry.
  void (*multiply_shifted)(const double* factors, const double* x, double centre, double scale,
                           Index n, double* out);
  // sum_i (values[i] - anchor).
  double (*sum_from)(double anchor, const double* values, Index n);
};

}  // namespace ivbandit::detail::simd
