#pragma once

#include "ivbandit/kernels/gram.hpp"
#include "ivbandit/linalg/products.hpp"

namespace ivbandit {
namespace detail {

IVBANDIT_INLINE Matrix scaled_inputs(const Factor& factor, const MatrixIn& X,
                                     const Vector& origin) {
  Matrix result(X.rows(), factor.width(X.cols()));
  for (Index j = 0; j < result.cols(); ++j) {
    const Index column = factor.column(j);
    if (factor.stationary()) {
      result.col(j) = (X.col(column).array() - origin[column]) * (1 / factor.lengthscale(j));
    } else {
      result.col(j) = X.col(column);
    }
  }
  return result;
}

// X: (n, d) and Y: (m, d), both in length scales.  out: (n, m).
inline void stationary_tile(const Factor& factor, const Matrix& X, const Matrix& Y, MatrixOut out) {
  Strip squares(X.rows());
  if (X.cols() <= kDirectDistanceColumns) {
    for (Index k = 0; k < Y.rows(); ++k) {
      simd::loops().doubles.write_distances(simd::reading(X), Y.data() + k, Y.rows(),
                                            squares.data());
      apply_profile(factor, squares.data(), X.rows(), out.col(k).data());
    }
    return;
  }
  Strip norms = Strip::Zero(X.rows());
  Vector other_norms = Vector::Zero(Y.rows());
  for (Index j = 0; j < X.cols(); ++j) {
    norms += X.col(j).array().square();
    other_norms += Y.col(j).cwiseAbs2();
  }
  out.setZero();
  add_product_transposed(X, Y, out, -2);
  for (Index k = 0; k < Y.rows(); ++k) {
    const double norm = other_norms[k];
    squares = norms + out.col(k).array() + norm;
    // |x|^2 - 2 x.y + |y|^2 cancels for close points, so those few are done directly.
    const bool any_close = !(squares.minCoeff() > 1e-4 * norm);
    for (Index i = 0; any_close && i < X.rows(); ++i) {
      if (squares[i] <= 1e-4 * norm) squares[i] = (X.row(i) - Y.row(k)).squaredNorm();
    }
    apply_profile(factor, squares.data(), X.rows(), out.col(k).data());
  }
}

// Turns dot products into (x.x' + offset)^degree, in place.
inline void apply_power(const Factor& factor, VectorOut values) {
  for_blocks(values.size(), kBlockRows, [&](Index first, Index count) {
    auto part = values.segment(first, count).array();
    const Strip base = part + factor.offset;
    part = base;
    for (Index power = 1; power < factor.degree; ++power) part *= base;
  });
}

inline void factor_tile(const Factor& factor, const MatrixIn& X, const MatrixIn& Y, MatrixOut out) {
  const Vector origin = Y.row(0);  // Differences from a nearby point lose no digits.
  const Matrix left = scaled_inputs(factor, X, origin);
  const Matrix right = scaled_inputs(factor, Y, origin);
  if (factor.stationary()) {
    stationary_tile(factor, left, right, out);
  } else if (factor.shape == Shape::kPolynomial) {
    out.setZero();
    add_product_transposed(left, right, out);
    for (Index k = 0; k < out.cols(); ++k) apply_power(factor, out.col(k));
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

inline void term_tile(const Term& term, const MatrixIn& X, const MatrixIn& Y, MatrixOut out) {
  factor_tile(term.factors.front(), X, Y, out);
  for (std::size_t i = 1; i < term.factors.size(); ++i) {
    Matrix next(out.rows(), out.cols());
    factor_tile(term.factors[i], X, Y, next);
    out.array() *= next.array();
  }
  if (term.scale != 1) out *= term.scale;
}

// X has at most kBlockRows rows.
inline void kernel_tile(const Kernel& kernel, const MatrixIn& X, const MatrixIn& Y, MatrixOut out) {
  term_tile(kernel.terms().front(), X, Y, out);
  for (std::size_t i = 1; i < kernel.terms().size(); ++i) {
    Matrix next(out.rows(), out.cols());
    term_tile(kernel.terms()[i], X, Y, next);
    out += next;
  }
}

IVBANDIT_INLINE void fill_gram(const Kernel& kernel, const MatrixIn& X, const MatrixIn& Y,
                               MatrixOut out, const Execution& execution) {
  // Wider tiles share the scaling of many columns among more entries.
  const Index tile_width = X.cols() <= kDirectDistanceColumns ? 56 : 224;
  if (X.rows() == 0) return;
  if (4 * X.rows() < std::min(Y.rows(), kBlockRows)) {
    // Loops run down the columns, so the long side goes first.
    parallel_blocks(execution, Y.rows(), kBlockRows, [&](Index left, Index width) {
      Matrix flipped(width, X.rows());
      kernel_tile(kernel, Y.middleRows(left, width), X, flipped);
      out.middleCols(left, width) = flipped.transpose();
    });
    return;
  }
  parallel_blocks(execution, Y.rows(), tile_width, [&](Index left, Index width) {
    for_blocks(X.rows(), kBlockRows, [&](Index top, Index height) {
      kernel_tile(kernel, X.middleRows(top, height), Y.middleRows(left, width),
                  out.block(top, left, height, width));
    });
  });
}

IVBANDIT_INLINE Matrix gram_of(const Kernel& kernel, const MatrixIn& X, const MatrixIn& Y,
                               const Execution& execution) {
  Matrix result(X.rows(), Y.rows());
  fill_gram(kernel, X, Y, result, execution);
  return result;
}

IVBANDIT_INLINE Matrix scaled_gram(const Kernel& kernel, const MatrixIn& X, const Vector& roots,
                                   const Execution& execution) {
  Matrix result = gram_of(kernel, X, X, execution);
  for (Index j = 0; j < X.rows(); ++j) {
    execution.checkpoint();
    result.col(j).array() *= roots[j] * roots.array();
  }
  return result;
}

IVBANDIT_INLINE Vector gram_diagonal(const Kernel& kernel, const MatrixIn& X) {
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

}  // namespace detail

IVBANDIT_INLINE void gram(const Kernel& kernel, MatrixView X, MatrixView Y, double* out,
                          const Execution& execution) {
  detail::require(X.cols() == Y.cols(), "X has ", X.cols(), " columns but Y has ", Y.cols());
  detail::check_points(kernel, X, "X");
  detail::check_points(kernel, Y, "Y");
  Eigen::Map<Matrix> transposed(out, Y.rows(), X.rows());
  detail::fill_gram(kernel, Matrix(Y.matrix()), Matrix(X.matrix()), transposed, execution);
}

IVBANDIT_INLINE RowMatrix gram(const Kernel& kernel, MatrixView X, MatrixView Y,
                               const Execution& execution) {
  RowMatrix result(X.rows(), Y.rows());
  gram(kernel, X, Y, result.data(), execution);
  return result;
}

}  // namespace ivbandit
