// Gram matrices, a cache-sized tile at a time: distances, exponentials and products are fused.
#pragma once

#include "ivbandit/base/execution.hpp"
#include "ivbandit/kernels/kernel.hpp"
#include "ivbandit/linalg/simd/choice.hpp"

namespace ivbandit {
namespace detail {

// Above this many columns a matrix product finds distances faster than direct differences do.
inline constexpr Index kDirectDistanceColumns = 24;

// The columns that a factor reads, less `origin` and in its length scales.  X: (n, d).
Matrix scaled_inputs(const Factor& factor, const MatrixIn& X, const Vector& origin);

// One column of a tile. It lives on the stack, and so in the first-level cache.
using Strip = Eigen::Array<double, Eigen::Dynamic, 1, Eigen::ColMajor, kBlockRows, 1>;

// Kernel values from squared distances.
template <typename T>
void apply_profile(const Factor& factor, const T* squares, Index n, T* out) {
  simd::loops_of<T>().apply_profile(factor.shape == Shape::kRbf ? 0 : factor.nu, squares, n, out);
}

// out(i, k) = kernel(x_i, y_k), unchecked.  X: (n, d).  Y: (m, d).  out: (n, m).
void fill_gram(const Kernel& kernel, const MatrixIn& X, const MatrixIn& Y, MatrixOut out,
               const Execution& execution = {});
Matrix gram_of(const Kernel& kernel, const MatrixIn& X, const MatrixIn& Y,
               const Execution& execution = {});

// diag(roots) k(X, X) diag(roots).
Matrix scaled_gram(const Kernel& kernel, const MatrixIn& X, const Vector& roots,
                   const Execution& execution);

// kernel(x_i, x_i) for each row.  Only polynomial factors differ from 1 there.
Vector gram_diagonal(const Kernel& kernel, const MatrixIn& X);

inline void check_points(const Kernel& kernel, MatrixView X, const char* name) {
  kernel.check(X.cols());
  require_finite(X, name, kernel.largest_input());
}

}  // namespace detail

// out[i, k] = kernel(X[i], Y[k]).  X: (n, d).  Y: (m, d).  out: (n, m), row-major.
void gram(const Kernel& kernel, MatrixView X, MatrixView Y, double* out,
          const Execution& execution = {});
RowMatrix gram(const Kernel& kernel, MatrixView X, MatrixView Y, const Execution& execution = {});

}  // namespace ivbandit
