// Two products of tall, narrow blocks that sit in the cache already. A general product would spend
// as long on repacking them as on arithmetic. Results do not depend on the blocks' alignment.
#pragma once

#include <array>
#include <utility>

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

namespace simd = Eigen::internal;
using Packet = simd::packet_traits<double>::type;
inline constexpr Index kLanes = simd::packet_traits<double>::size;

// Calls body(0), ..., body(Count - 1) with no loop, so that small arrays stay in registers.
template <typename Body, std::size_t... Step>
EIGEN_ALWAYS_INLINE void unrolled(const Body& body, std::index_sequence<Step...> /*steps*/) {
  (body(Step), ...);
}
template <std::size_t Count, typename Body>
EIGEN_ALWAYS_INLINE void unrolled(const Body& body) {
  unrolled(body, std::make_index_sequence<Count>());
}

struct Accumulator {
  Packet sum = simd::pset1<Packet>(0);
};

// S += the first q columns of A' A, on and below the diagonal.  A: (n, p).  S: (p, q).
inline void add_tall_squares(const MatrixIn& A, MatrixOut S) {
  constexpr std::size_t kDown = 4;
  constexpr std::size_t kAcross = 3;
  const Index whole = A.rows() / kLanes * kLanes;
  // Tiles at the edge repeat the last column, and drop those results.
  const auto column = [&](Index j) {
    return A.data() + std::min(j, A.cols() - 1) * A.outerStride();
  };
  for (Index j = 0; j < S.cols(); j += kAcross) {
    const std::array<const double*, kAcross> right{column(j), column(j + 1), column(j + 2)};
    for (Index i = j; i < A.cols(); i += kDown) {
      const std::array<const double*, kDown> left{column(i), column(i + 1), column(i + 2),
                                                  column(i + 3)};
      std::array<Accumulator, kDown * kAcross> tile;
      for (Index r = 0; r < whole; r += kLanes) {
        unrolled<kDown * kAcross>([&](std::size_t k) {
          tile[k].sum = simd::pmadd(simd::ploadu<Packet>(left[k / kAcross] + r),
                                    simd::ploadu<Packet>(right[k % kAcross] + r), tile[k].sum);
        });
      }
      std::array<double, kDown * kAcross> sums{};
      unrolled<kDown * kAcross>([&](std::size_t k) { sums[k] = simd::predux(tile[k].sum); });
      for (Index r = whole; r < A.rows(); ++r) {
        unrolled<kDown * kAcross>(
            [&](std::size_t k) { sums[k] += left[k / kAcross][r] * right[k % kAcross][r]; });
      }
      unrolled<kDown * kAcross>([&](std::size_t k) {
        const Index row = i + static_cast<Index>(k / kAcross);
        const Index col = j + static_cast<Index>(k % kAcross);
        if (row < S.rows() && col < S.cols() && row >= col) S(row, col) += sums[k];
      });
    }
  }
}

// Rows [first, first + Height kLanes) of  out = A R,  four columns at a time.
template <std::size_t Height>
void multiply_strip_by_upper(const MatrixIn& A, const MatrixIn& R, MatrixOut& out, Index first) {
  constexpr std::size_t kAcross = 4;
  const Index p = R.cols();
  const auto column = [&](Index j) { return R.data() + std::min(j, p - 1) * R.outerStride(); };
  for (Index j = 0; j < p; j += kAcross) {
    const std::array<const double*, kAcross> right{column(j), column(j + 1), column(j + 2),
                                                   column(j + 3)};
    std::array<Accumulator, Height * kAcross> tile;
    const double* left = A.data() + first;
    for (Index k = 0; k < std::min(j + Index{kAcross}, p); ++k, left += A.outerStride()) {
      unrolled<Height * kAcross>([&](std::size_t t) {
        tile[t].sum =
            simd::pmadd(simd::ploadu<Packet>(left + static_cast<Index>(t % Height) * kLanes),
                        simd::pset1<Packet>(right[t / Height][k]), tile[t].sum);
      });
    }
    unrolled<Height * kAcross>([&](std::size_t t) {
      const Index col = j + static_cast<Index>(t / Height);
      if (col < p)
        simd::pstoreu(&out(first + static_cast<Index>(t % Height) * kLanes, col), tile[t].sum);
    });
  }
}

// out = A R.  A: (n, p).  R: (p, p), zero below its diagonal.
inline void multiply_by_upper(const MatrixIn& A, const MatrixIn& R, MatrixOut out) {
  Index first = 0;
  for (; first + 3 * kLanes <= A.rows(); first += 3 * kLanes)
    multiply_strip_by_upper<3>(A, R, out, first);
  for (; first + kLanes <= A.rows(); first += kLanes) multiply_strip_by_upper<1>(A, R, out, first);
  if (first < A.rows() && first > 0) {  // The last strip overlaps the one before.
    multiply_strip_by_upper<1>(A, R, out, A.rows() - kLanes);
    return;
  }
  for (; first < A.rows(); ++first) {
    for (Index j = 0; j < R.cols(); ++j)
      out(first, j) = A.row(first).head(j + 1).dot(R.col(j).head(j + 1));
  }
}

}  // namespace ivbandit::detail
