// A covariance A = R R', held as its upper triangular root, takes one more observation.
#pragma once

#include "ivbandit/linalg/packed_root.hpp"
#include "ivbandit/linalg/scratch.hpp"
#include "ivbandit/linalg/simd/choice.hpp"

namespace ivbandit::detail {

// The root keeps A positive semi-definite whatever the rounding, and costs half of what A would.

// A root R is a Matrix or a PackedRoot. This calls visit(first column, panel) for either.
template <typename Root, typename Visit>
void each_panel(Root& R, const Visit& visit) {
  if constexpr (std::is_same_v<Root, const Matrix>) {
    visit(0, simd::reading(R));
  } else if constexpr (std::is_same_v<Root, Matrix>) {
    visit(0, simd::writing(R));
  } else {
    R.each_panel(visit);
  }
}

// loadings = R' x, so that x' A x = |loadings|^2.  R: (p, p).  x, loadings: (p).
template <typename Root, typename T>
void write_loadings(const Root& R, const T* x, T* loadings) {
  std::fill_n(loadings, R.rows(), T{0});
  each_panel(R, [&](Index first, simd::Block<const T> panel) {
    simd::loops_of<T>().add_loadings(panel, x, loadings + first);
  });
}

// A x.
Vector covariance_times(const PackedRoot<float>& R, const Vector& x);

// A <- A - w u u' / (1 + w x' u)  with  u = A x,  by Carlson's method. With f = R' x, and
// s_j = sqrt(1 + w (f_0^2 + ... + f_j^2)),  column j becomes
//
//   R_j s_(j-1) / s_j  -  (f_0 R_0 + ... + f_(j-1) R_(j-1)) w f_j / (s_(j-1) s_j)
//
// loadings: f, (p).  u: (p), written.
template <typename Root, typename T>
void observe_in_root(const T* loadings, double weight, Root& R, T* u, ScratchOf<T>& scratch) {
  const Index p = R.rows();
  auto work = scratch.matrix(p + 1, 3);
  double sum = 1;
  work(0, 0) = 1;
  for (Index j = 0; j < p; ++j)
    work(j + 1, 0) = static_cast<T>(sum += weight * loadings[j] * loadings[j]);
  work.col(0) = work.col(0).cwiseSqrt();
  const auto before = work.col(0).head(p).array();
  auto keeps = work.col(1).head(p).array();
  auto takes = work.col(2).head(p).array();
  takes = (before * work.col(0).tail(p).array()).inverse();
  keeps = before.square() * takes;
  takes *= static_cast<T>(-weight) * Span<T>(loadings, p).vector().array();
  std::fill_n(u, p, T{0});
  each_panel(R, [&](Index first, simd::Block<T> panel) {
    simd::loops_of<T>().sweep_root(panel, keeps.data() + first, takes.data() + first,
                                   loadings + first, u);
  });
}

}  // namespace ivbandit::detail
