// A covariance A = R R', held as its upper triangular root, takes one more observation.
#pragma once

#include <utility>

#include "ivbandit/linalg/simd.hpp"

namespace ivbandit::detail {

// The root keeps A positive semi-definite whatever the rounding, and costs half of what A would.
// Both functions run over whole packets, which the zeros below the diagonal allow.

// loadings = R' x, so that x' A x = |loadings|^2.  R: (p, p).  x, loadings: (p).
inline void write_loadings(const Matrix& R, const double* x, double* loadings) {
  constexpr Index kLanes = simd::kLanes;
  const Index p = R.rows();
  Index j = 0;
  for (; j + kLanes <= p; j += kLanes) {
    const double* columns = R.data() + j * p;
    simd::Packet sums[kLanes];
    IVBANDIT_UNROLL
    for (simd::Packet& sum : sums) sum = simd::all(0);
    for (Index i = 0; i <= j; i += kLanes) {
      IVBANDIT_UNROLL
      for (Index c = 0; c < kLanes; ++c)
        sums[c] = simd::pmadd(simd::load(columns + c * p + i), simd::load(x + i), sums[c]);
    }
    IVBANDIT_UNROLL
    for (Index c = 0; c < kLanes; ++c) loadings[j + c] = simd::predux(sums[c]);
  }
  for (; j < p; ++j) loadings[j] = R.col(j).dot(Span<double>(x, p).vector());
}

// A <- A - w u u' / (1 + w x' u)  with  u = A x,  by Carlson's method. With f = R' x, and
// s_j = sqrt(1 + w (f_0^2 + ... + f_j^2)),  column j becomes
//
//   R_j s_(j-1) / s_j  -  (f_0 R_0 + ... + f_(j-1) R_(j-1)) w f_j / (s_(j-1) s_j)
//
// loadings: f, (p).  u: (p), written.  roots: (p), working memory.
inline void observe_in_root(const double* loadings, double weight, Matrix& R, double* u,
                            VectorOut roots) {
  constexpr Index kLanes = simd::kLanes;
  const Index p = R.rows();
  double sum = 1;
  for (Index j = 0; j < p; ++j) roots[j] = sum += weight * loadings[j] * loadings[j];
  roots = roots.cwiseSqrt();
  std::fill_n(u, p, 0.0);
  const auto factors = [&](Index j) {  // Of column j itself, and of the running sum.
    const double before = j == 0 ? 1 : roots[j - 1];
    const double per_both = 1 / (before * roots[j]);
    return std::pair(before * before * per_both, -weight * loadings[j] * per_both);
  };
  Index j = 0;
  for (; j + kLanes <= p; j += kLanes) {
    simd::Packet keeps[kLanes], takes[kLanes], loads[kLanes];
    IVBANDIT_UNROLL
    for (Index c = 0; c < kLanes; ++c) {
      const auto [keep, take] = factors(j + c);
      keeps[c] = simd::all(keep);
      takes[c] = simd::all(take);
      loads[c] = simd::all(loadings[j + c]);
    }
    double* columns = R.data() + j * p;
    for (Index i = 0; i <= j; i += kLanes) {
      simd::Packet so_far = simd::load(u + i);
      IVBANDIT_UNROLL
      for (Index c = 0; c < kLanes; ++c) {
        double* entries = columns + c * p + i;
        const simd::Packet old = simd::load(entries);
        simd::store(entries, simd::pmadd(takes[c], so_far, simd::pmul(keeps[c], old)));
        so_far = simd::pmadd(loads[c], old, so_far);
      }
      simd::store(u + i, so_far);
    }
  }
  for (; j < p; ++j) {
    const auto [keep, take] = factors(j);
    for (Index i = 0; i <= j; ++i) {
      const double old = std::exchange(R(i, j), keep * R(i, j) + take * u[i]);
      u[i] += loadings[j] * old;
    }
  }
}

}  // namespace ivbandit::detail
