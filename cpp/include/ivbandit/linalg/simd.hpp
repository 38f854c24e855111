// The widest vector of doubles that the build targets, by way of Eigen's portable wrappers.
#pragma once

#include "ivbandit/base/types.hpp"

// Before a short loop of fixed length, so that the small arrays it indexes stay in registers.
#if defined(__GNUC__)
#define IVBANDIT_UNROLL _Pragma("GCC unroll 16")
#else
#define IVBANDIT_UNROLL
#endif

namespace ivbandit::detail::simd {

using Packet = Eigen::internal::packet_traits<double>::type;
inline constexpr int kLanes = Eigen::internal::packet_traits<double>::size;

using Eigen::internal::padd;
using Eigen::internal::pmadd;
using Eigen::internal::pmul;
using Eigen::internal::predux;
using Eigen::internal::psub;

EIGEN_ALWAYS_INLINE Packet all(double value) { return Eigen::internal::pset1<Packet>(value); }
EIGEN_ALWAYS_INLINE Packet load(const double* from) {
  return Eigen::internal::ploadu<Packet>(from);
}
EIGEN_ALWAYS_INLINE void store(double* to, const Packet& value) {
  Eigen::internal::pstoreu(to, value);
}

// out += factor x, for n entries. On short columns this is far quicker than an Eigen expression.
EIGEN_ALWAYS_INLINE void add_multiple(double factor, const double* x, Index n, double* out) {
  Index i = 0;
  for (; i + kLanes <= n; i += kLanes)
    store(out + i, pmadd(all(factor), load(x + i), load(out + i)));
  for (; i < n; ++i) out[i] = pmadd(factor, x[i], out[i]);
}

// The least multiple of kLanes that holds `rows`.
inline Index padded(Index rows) { return (rows + kLanes - 1) / kLanes * kLanes; }

}  // namespace ivbandit::detail::simd
