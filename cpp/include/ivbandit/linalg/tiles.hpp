// Products of blocks that sit in the cache already, a register tile at a time. A general product
// would spend as long on repacking them as on arithmetic. No result depends on alignment.
#pragma once

#include <type_traits>

#include "ivbandit/linalg/simd.hpp"

namespace ivbandit::detail::tiles {

using simd::kLanes;
using simd::Packet;

// Up to this many columns, tiles beat Eigen's packed products.
inline constexpr Index kMostColumns = 128;

// Height packets down and four columns across.
template <int Height>
struct Tile {
  static constexpr int kWidth = 4;
  Packet sum[kWidth][Height];

  // The sum over k < depth of  left[:, k] right[c][k step],  for each column c.
  EIGEN_ALWAYS_INLINE Tile(const double* left, Index left_stride, const double* const* right,
                           Index step, Index depth) {
    IVBANDIT_UNROLL
    for (int t = 0; t < kWidth * Height; ++t) sum[t / Height][t % Height] = simd::all(0);
    for (Index k = 0; k < depth; ++k, left += left_stride) {
      IVBANDIT_UNROLL
      for (int t = 0; t < kWidth * Height; ++t) {
        Packet& total = sum[t / Height][t % Height];
        total = simd::pmadd(simd::load(left + Index{t % Height} * kLanes),
                            simd::all(right[t / Height][k * step]), total);
      }
    }
  }
};

// Where lines first, first + 1, ... of a matrix start. A tile at the edge repeats the last line,
// and drops those results.
template <int Count>
struct Lines {
  const double* at[Count];

  EIGEN_ALWAYS_INLINE Lines(const double* data, Index stride, Index first, Index lines) {
    IVBANDIT_UNROLL
    for (int c = 0; c < Count; ++c) at[c] = data + std::min(first + c, lines - 1) * stride;
  }
};

// Calls strip(height in packets, first row) over the whole packets of `rows`. Returns their rows.
template <typename Strip>
Index for_strips(Index rows, const Strip& strip) {
  Index first = 0;
  for (; rows - first >= 3 * Index{kLanes}; first += 3 * Index{kLanes})
    strip(std::integral_constant<int, 3>(), first);
  const Index left = (rows - first) / kLanes;
  if (left == 2) strip(std::integral_constant<int, 2>(), first);
  if (left == 1) strip(std::integral_constant<int, 1>(), first);
  return first + left * kLanes;
}

// S += the first q columns of A' A, on and below the diagonal.  A: (n, p).  S: (p, q).
inline void add_squares(const MatrixIn& A, MatrixOut S) {
  constexpr int kDown = 4;
  constexpr int kAcross = 3;
  const Index whole = A.rows() / kLanes * kLanes;
  for (Index j = 0; j < S.cols(); j += kAcross) {
    const Lines<kAcross> right(A.data(), A.outerStride(), j, A.cols());
    for (Index i = j; i < A.cols(); i += kDown) {
      const Lines<kDown> left(A.data(), A.outerStride(), i, A.cols());
      Packet tile[kDown * kAcross];
      IVBANDIT_UNROLL
      for (Packet& sum : tile) sum = simd::all(0);
      for (Index r = 0; r < whole; r += kLanes) {
        IVBANDIT_UNROLL
        for (int t = 0; t < kDown * kAcross; ++t) {
          tile[t] = simd::pmadd(simd::load(left.at[t / kAcross] + r),
                                simd::load(right.at[t % kAcross] + r), tile[t]);
        }
      }
      double sums[kDown * kAcross];
      IVBANDIT_UNROLL
      for (int t = 0; t < kDown * kAcross; ++t) sums[t] = simd::predux(tile[t]);
      for (Index r = whole; r < A.rows(); ++r) {
        IVBANDIT_UNROLL
        for (int t = 0; t < kDown * kAcross; ++t)
          sums[t] += left.at[t / kAcross][r] * right.at[t % kAcross][r];
      }
      const bool inside = i > j && i + kDown <= S.rows() && j + kAcross <= S.cols();
      double* corner = &S(i, j);
      IVBANDIT_UNROLL
      for (int t = 0; t < kDown * kAcross; ++t) {
        const Index row = i + t / kAcross;
        const Index col = j + t % kAcross;
        if (inside || (row < S.rows() && col < S.cols() && row >= col))
          corner[t / kAcross + t % kAcross * S.outerStride()] += sums[t];
      }
    }
  }
}

// out += sign A B, where B(k, j) is right[k down + j across].  A: (n, p), with n >= kLanes.
inline void add_product(const MatrixIn& A, const double* right, Index down, Index across,
                        MatrixOut out, double sign) {
  const auto strip = [&](auto height, Index first, const Packet& signs) {
    constexpr int kHeight = decltype(height)::value;
    const Index stride = out.outerStride();
    for (Index j = 0; j < out.cols(); j += 4) {
      const Lines<4> columns(right, across, j, out.cols());
      const Tile<kHeight> tile(A.data() + first, A.outerStride(), columns.at, down, A.cols());
      double* const corner = &out(first, j);
      const Index width = out.cols() - j;
      IVBANDIT_UNROLL
      for (int t = 0; t < 4 * kHeight; ++t) {
        if (t / kHeight >= width) continue;
        double* to = corner + t / kHeight * stride + Index{t % kHeight} * kLanes;
        simd::store(to, simd::pmadd(signs, tile.sum[t / kHeight][t % kHeight], simd::load(to)));
      }
    }
  };
  const Index whole = for_strips(
      A.rows(), [&](auto height, Index first) { strip(height, first, simd::all(sign)); });
  if (whole == A.rows()) return;
  // The last strip overlaps rows that have had their share, and adds 0 to those.
  double signs[kLanes];
  for (Index lane = 0; lane < kLanes; ++lane)
    signs[lane] = A.rows() - kLanes + lane < whole ? 0 : sign;
  strip(std::integral_constant<int, 1>(), A.rows() - kLanes, simd::load(signs));
}

inline constexpr Index kFewRows = 24;

// add_squares for so few rows that its sums across each packet would take most of the time. It
// spills over the diagonal.  A: (n, p), with n <= kFewRows and 16 <= p <= kMostColumns.
inline void add_few_squares(const MatrixIn& A, MatrixOut S) {
  constexpr Index kBand = 12;
  const Index p = A.cols();
  double storage[kFewRows * kMostColumns];
  Eigen::Map<Matrix> flipped(storage, p, A.rows());
  flipped = A.transpose();
  for (Index j = 0; j < S.cols(); j += kBand) {
    const Index top = std::min(j, p - kBand);
    add_product(flipped.bottomRows(p - top), storage + j, p, 1,
                S.block(top, j, p - top, std::min(kBand, S.cols() - j)), 1);
  }
}

// out = the squared length of each row of A R.
// A: (n, p), with n a multiple of kLanes.  R: (p, p), zero below its diagonal.
inline void squared_lengths(const MatrixIn& A, const MatrixIn& R, VectorOut out) {
  out.setZero();
  for_strips(A.rows(), [&](auto height, Index first) {
    constexpr int kHeight = decltype(height)::value;
    for (Index j = 0; j < R.cols(); j += 4) {
      const Lines<4> columns(R.data(), R.outerStride(), j, R.cols());
      const Tile<kHeight> tile(A.data() + first, A.outerStride(), columns.at, 1,
                               std::min(j + 4, R.cols()));
      IVBANDIT_UNROLL
      for (int h = 0; h < kHeight; ++h) {
        double* to = &out[first + Index{h} * kLanes];
        Packet total = simd::load(to);
        IVBANDIT_UNROLL
        for (int c = 0; c < 4; ++c) {
          if (j + c < R.cols()) total = simd::pmadd(tile.sum[c][h], tile.sum[c][h], total);
        }
        simd::store(to, total);
      }
    }
  });
}

// X <- X L^-T.  L: (r, r) lower triangular, r <= kMostColumns.  X: (n, r).
inline void whiten_rows(const MatrixIn& L, MatrixOut X) {
  const Index r = L.rows();
  double per_diagonal[kMostColumns];
  for (Index j = 0; j < r; ++j) per_diagonal[j] = 1 / L(j, j);
  const auto solve = [&](auto height, double* strip, Index stride) {
    constexpr int kHeight = decltype(height)::value;
    for (Index j = 0; j < r; j += 4) {
      Tile<kHeight> tile(strip, stride, Lines<4>(L.data(), 1, j, r).at, L.outerStride(), j);
      IVBANDIT_UNROLL
      for (int t = 0; t < 4 * kHeight; ++t) {
        const int c = t / kHeight;
        if (j + c >= r) continue;
        Packet known = tile.sum[c][t % kHeight];
        IVBANDIT_UNROLL
        for (int b = 0; b < c; ++b)
          known = simd::pmadd(tile.sum[b][t % kHeight], simd::all(L(j + c, j + b)), known);
        double* x = strip + (j + c) * stride + Index{t % kHeight} * kLanes;
        tile.sum[c][t % kHeight] =
            simd::pmul(simd::psub(simd::load(x), known), simd::all(per_diagonal[j + c]));
        simd::store(x, tile.sum[c][t % kHeight]);
      }
    }
  };
  const Index whole = for_strips(
      X.rows(), [&](auto height, Index first) { solve(height, &X(first, 0), X.outerStride()); });
  if (whole == X.rows()) return;
  double rest[kMostColumns * kLanes];
  for (Index k = 0; k < r * kLanes; ++k)
    rest[k] = X(std::min(whole + k % kLanes, X.rows() - 1), k / kLanes);
  solve(std::integral_constant<int, 1>(), rest, kLanes);
  for (Index i = whole; i < X.rows(); ++i) {
    for (Index j = 0; j < r; ++j) X(i, j) = rest[j * kLanes + i - whole];
  }
}

}  // namespace ivbandit::detail::tiles
