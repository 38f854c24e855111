// Loops down short columns. They are written by hand, because a compiler's loop would spend as long
// on checking the columns for overlap and alignment as on the arithmetic.
#pragma once

#include "ivbandit/linalg/simd.hpp"

namespace ivbandit::detail {

// x <- (x - centre) scale, for n entries.
inline void shift_and_scale(double centre, double scale, Index n, double* x) {
  Index i = 0;
  for (; i + simd::kLanes <= n; i += simd::kLanes) {
    simd::store(x + i,
                simd::pmul(simd::psub(simd::load(x + i), simd::all(centre)), simd::all(scale)));
  }
  for (; i < n; ++i) x[i] = (x[i] - centre) * scale;
}

// out = scale (x - centre) factors, entry by entry.
inline void multiply_shifted(const double* factors, const double* x, double centre, double scale,
                             Index n, double* out) {
  const auto packet = [&](Index i) {
    const simd::Packet shifted = simd::psub(simd::load(x + i), simd::all(centre));
    simd::store(out + i,
                simd::pmul(simd::pmul(simd::all(scale), shifted), simd::load(factors + i)));
  };
  constexpr Index kLanes = simd::kLanes;
  Index i = 0;
  for (; i + 4 * kLanes <= n; i += 4 * kLanes) {
    IVBANDIT_UNROLL
    for (int k = 0; k < 4; ++k) packet(i + k * kLanes);
  }
  for (; i + kLanes <= n; i += kLanes) packet(i);
  for (; i < n; ++i) out[i] = scale * (x[i] - centre) * factors[i];
}

// sum_i (values[i] - anchor), in four chains so that the additions overlap.
inline double sum_from(double anchor, const double* values, Index n) {
  constexpr Index kLanes = simd::kLanes;
  simd::Packet sums[4] = {simd::all(0), simd::all(0), simd::all(0), simd::all(0)};
  Index i = 0;
  for (; i + 4 * kLanes <= n; i += 4 * kLanes) {
    IVBANDIT_UNROLL
    for (int k = 0; k < 4; ++k) {
      sums[k] =
          simd::padd(sums[k], simd::psub(simd::load(values + i + k * kLanes), simd::all(anchor)));
    }
  }
  double sum = simd::predux(simd::padd(simd::padd(sums[0], sums[1]), simd::padd(sums[2], sums[3])));
  for (; i < n; ++i) sum += values[i] - anchor;
  return sum;
}

// out(i) = sum_j weights(j) A(i, j)^2.  A: (n, p), with n a whole number of packets.
inline void weighted_squares(const MatrixIn& A, const Vector& weights, VectorOut out) {
  for (Index row = 0; row < A.rows(); row += simd::kLanes) {
    simd::Packet sum = simd::all(0);
    for (Index j = 0; j < A.cols(); ++j) {
      const simd::Packet entry = simd::load(A.data() + row + j * A.outerStride());
      sum = simd::pmadd(simd::pmul(simd::all(weights[j]), entry), entry, sum);
    }
    simd::store(&out[row], sum);
  }
}

}  // namespace ivbandit::detail
