// A covariance A = R R', held as its upper triangular root, takes one more observation.
#pragma once

#include "ivbandit/linalg/simd.hpp"

namespace ivbandit::detail {

// The root keeps A positive semi-definite whatever the rounding, and costs half of what A would.
// Both functions run over whole packets, which the zeros below the diagonal allow.

// loadings = R' x, so that x' A x = |loadings|^2.  R: (p, p).  x, loadings: (p).
inline void write_loadings(const Matrix& R, const double* x, double* loadings) {
  const Index p = R.rows();
  for (Index j = 0; j < p; ++j) {
    const double* column = R.data() + j * p;
    simd::Packet sum = simd::all(0);
    Index i = 0;
    for (; i <= j && i + simd::kLanes <= p; i += simd::kLanes)
      sum = simd::pmadd(simd::load(column + i), simd::load(x + i), sum);
    loadings[j] = simd::predux(sum);
    for (; i <= j; ++i) loadings[j] += column[i] * x[i];
  }
}

// A <- A - w u u' / (1 + w x' u)  with  u = A x,  by Carlson's method. With f = R' x, and
// s_j = sqrt(1 + w (f_0^2 + ... + f_j^2)),  column j becomes
//
//   R_j s_(j-1) / s_j  -  (f_0 R_0 + ... + f_(j-1) R_(j-1)) w f_j / (s_(j-1) s_j)
//
// loadings: f, (p).  u: (p), written.  roots: (p), working memory.
inline void observe_in_root(const double* loadings, double weight, Matrix& R, double* u,
                            VectorOut roots) {
  const Index p = R.rows();
  double sum = 1;
  for (Index j = 0; j < p; ++j) roots[j] = sum += weight * loadings[j] * loadings[j];
  roots = roots.cwiseSqrt();
  std::fill_n(u, p, 0.0);
  double before = 1;
  for (Index j = 0; j < p; before = roots[j++]) {
    const double per_both = 1 / (before * roots[j]);
    const double keep = before * before * per_both;
    const double take = -weight * loadings[j] * per_both;
    double* column = R.data() + j * p;
    const simd::Packet keeps = simd::all(keep);
    const simd::Packet takes = simd::all(take);
    const simd::Packet loads = simd::all(loadings[j]);
    Index i = 0;
    for (; i <= j && i + simd::kLanes <= p; i += simd::kLanes) {
      const simd::Packet old = simd::load(column + i);
      const simd::Packet so_far = simd::load(u + i);
      simd::store(column + i, simd::pmadd(takes, so_far, simd::pmul(keeps, old)));
      simd::store(u + i, simd::pmadd(loads, old, so_far));
    }
    for (; i <= j; ++i) {
      const double old = column[i];
      column[i] = keep * old + take * u[i];
      u[i] += loadings[j] * old;
    }
  }
}

}  // namespace ivbandit::detail
