// Gram matrices, a cache-sized tile at a time: distances, exponentials and products are fused.
#pragma once

#include "ivbandit/kernels/kernel.hpp"
#include "ivbandit/linalg/products.hpp"

namespace ivbandit {
namespace detail {

// Above this many columns a matrix product finds distances faster than direct differences do.
inline constexpr Index kDirectDistanceColumns = 12;

// The columns that a factor reads, less `origin` and in its length scales.  X: (n, d).
inline Matrix scaled_inputs(const Factor& factor, const MatrixIn& X, const Vector& origin) {
  Matrix result(X.rows(), factor.width(X.cols()));
  for (Index j = 0; j < result.cols(); ++j) {
    const Index column = factor.column(j);
    if (factor.stationary()) {
      result.col(j) = (X.col(column).array() - origin[column]) / factor.lengthscale(j);
    } else {
      result.col(j) = X.col(column);
    }
  }
  return result;
}

// out(i, k) = |x_i - y_k|^2.  X: (n, d).  Y: (m, d).  out: (n, m).
inline void squared_distances(const Matrix& X, const Matrix& Y, MatrixOut out) {
  const Index d = X.cols();
  if (d <= kDirectDistanceColumns) {
    for (Index k = 0; k < Y.rows(); ++k) {
      const auto gap = [&](Index j) { return (X.col(j).array() - Y(k, j)).square(); };
      auto sum = out.col(k).array();
      if (d % 2 == 1) {
        sum = gap(0);
      } else {
        sum.setZero();
      }
      for (Index j = d % 2; j < d; j += 2) sum += gap(j) + gap(j + 1);
    }
    return;
  }
  const Vector norms = X.rowwise().squaredNorm();
  out.setZero();
  add_product_transposed(X, Y, out);
  for (Index k = 0; k < Y.rows(); ++k) {
    const double norm = Y.row(k).squaredNorm();
    out.col(k) = (norms - 2 * out.col(k)).array() + norm;
    // |x|^2 - 2 x.y + |y|^2 cancels for close points, so those few are done directly.
    const double close = 1e-4 * norm;
    if (out.col(k).minCoeff() > close) continue;
    for (Index i = 0; i < X.rows(); ++i) {
      if (out(i, k) <= close) out(i, k) = (X.row(i) - Y.row(k)).squaredNorm();
    }
  }
}

// exp(-s), but exactly 0 below about 1e-150: subnormal numbers would slow every later product.
template <typename Exponents>
auto decay(const Exponents& s) {
  return ((-s.min(346.0)).exp() - 1e-150).max(0.0);
}

// Turns squared distances into kernel values, in place.
inline void apply_profile(const Factor& factor, Vector& values) {
  auto v = values.array();
  if (factor.shape == Shape::kRbf) {
    v = decay(0.5 * v);
    return;
  }
  v = (2 * factor.nu * v).sqrt().min(1e3);
  if (factor.nu == 0.5) {
    v = decay(v);
  } else if (factor.nu == 1.5) {
    v = (1 + v) * decay(v);
  } else {
    v = (1 + v + v.square() * (1.0 / 3)) * decay(v);
  }
}

// Turns dot products into (x.x' + offset)^degree, in place.
inline void apply_power(const Factor& factor, Vector& values) {
  values.array() += factor.offset;
  if (factor.degree == 1) return;
  const Vector base = values;
  for (Index power = 1; power < factor.degree; ++power) values.array() *= base.array();
}

// A tile is held flat, column by column, and padded to whole SIMD packets. Every entry then goes
// through the same vectorised exp, so no result depends on where in memory it lands.
inline void factor_tile(const Factor& factor, const MatrixIn& X, const MatrixIn& Y, Vector& tile) {
  const Index entries = X.rows() * Y.rows();
  tile.resize((entries + 7) / 8 * 8);
  tile.tail(tile.size() - entries).setZero();
  Eigen::Map<Matrix> out(tile.data(), X.rows(), Y.rows());
  const Vector origin = Y.row(0);  // Differences from a nearby point lose no digits.
  const Matrix left = scaled_inputs(factor, X, origin);
  const Matrix right = scaled_inputs(factor, Y, origin);
  if (factor.stationary()) {
    squared_distances(left, right, out);
    apply_profile(factor, tile);
  } else if (factor.shape == Shape::kPolynomial) {
    out.setZero();
    add_product_transposed(left, right, out);
    apply_power(factor, tile);
  } else {
    out.setOnes();
    for (Index k = 0; k < out.cols(); ++k) {
      for (Index j = 0; j < left.cols(); ++j) {
        const double category = right(k, j);
        for (Index i = 0; i < out.rows(); ++i) out(i, k) *= left(i, j) == category ? 1.0 : 0.0;
      }
    }
  }
}

inline void kernel_tile(const Kernel& kernel, const MatrixIn& X, const MatrixIn& Y, Vector& tile) {
  Vector later_term;
  Vector later_factor;
  for (const Term& term : kernel.terms()) {
    Vector& value = &term == kernel.terms().data() ? tile : later_term;
    factor_tile(term.factors.front(), X, Y, value);
    for (std::size_t i = 1; i < term.factors.size(); ++i) {
      factor_tile(term.factors[i], X, Y, later_factor);
      value.array() *= later_factor.array();
    }
    if (term.scale != 1) value *= term.scale;
    if (&value != &tile) tile += value;
  }
}

// out(i, k) = kernel(x_i, y_k), unchecked.  X: (n, d).  Y: (m, d).  out: (n, m).
inline void fill_gram(const Kernel& kernel, const MatrixIn& X, const MatrixIn& Y, MatrixOut out,
                      const Execution& execution = {}) {
  constexpr Index kTileEntries = 12'288;
  const Index tile_width = kTileEntries / std::clamp<Index>(X.rows(), 1, kBlockRows);
  parallel_blocks(execution, Y.rows(), tile_width, [&](Index left, Index width) {
    Vector tile;
    for_blocks(X.rows(), kBlockRows, [&](Index top, Index height) {
      auto block = out.block(top, left, height, width);
      if (4 * height >= width) {
        kernel_tile(kernel, X.middleRows(top, height), Y.middleRows(left, width), tile);
        block = Eigen::Map<Matrix>(tile.data(), height, width);
      } else {  // Loops run down the columns, so the long side goes first.
        kernel_tile(kernel, Y.middleRows(left, width), X.middleRows(top, height), tile);
        block = Eigen::Map<Matrix>(tile.data(), width, height).transpose();
      }
    });
  });
}

inline Matrix gram_of(const Kernel& kernel, const MatrixIn& X, const MatrixIn& Y,
                      const Execution& execution = {}) {
  Matrix result(X.rows(), Y.rows());
  fill_gram(kernel, X, Y, result, execution);
  return result;
}

// kernel(x_i, x_i) for each row.  Only polynomial factors differ from 1 there.
inline Vector gram_diagonal(const Kernel& kernel, const MatrixIn& X) {
  Vector result = Vector::Zero(X.rows());
  for (const Term& term : kernel.terms()) {
    Vector value = Vector::Constant(X.rows(), term.scale);
    for (const Factor& factor : term.factors) {
      if (factor.shape != Shape::kPolynomial) continue;
      Vector dots = scaled_inputs(factor, X, {}).rowwise().squaredNorm();
      apply_power(factor, dots);
      value.array() *= dots.array();
    }
    result += value;
  }
  return result;
}

inline void check_points(const Kernel& kernel, MatrixView X, const char* name) {
  kernel.check(X.cols());
  require_finite(X, name, kernel.largest_input());
}

}  // namespace detail

// out[i, k] = kernel(X[i], Y[k]).  X: (n, d).  Y: (m, d).  out: (n, m), row-major.
inline void gram(const Kernel& kernel, MatrixView X, MatrixView Y, double* out,
                 const Execution& execution = {}) {
  detail::require(X.cols() == Y.cols(), "X has ", X.cols(), " columns but Y has ", Y.cols());
  detail::check_points(kernel, X, "X");
  detail::check_points(kernel, Y, "Y");
  Eigen::Map<Matrix> transposed(out, Y.rows(), X.rows());
  detail::fill_gram(kernel, Matrix(Y.matrix()), Matrix(X.matrix()), transposed, execution);
}

inline RowMatrix gram(const Kernel& kernel, MatrixView X, MatrixView Y,
                      const Execution& execution = {}) {
  RowMatrix result(X.rows(), Y.rows());
  gram(kernel, X, Y, result.data(), execution);
  return result;
}

}  // namespace ivbandit
