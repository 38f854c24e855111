// The loops for whatever the compiler targets, by way of Eigen's portable packets. By default that
// is SSE2 on x86-64 and NEON on 64-bit ARM.
#pragma once

#include "ivbandit/linalg/simd/loops.hpp"

namespace ivbandit::detail::simd::baseline {

inline constexpr const char* kName = "baseline";
inline constexpr int kRegisters = EIGEN_ARCH_ARM64 ? 32 : 16;

template <typename T>
struct Vectors {
  using Packet = typename Eigen::internal::packet_traits<T>::type;
  static constexpr Index kLanes = Eigen::internal::packet_traits<T>::size;

  static Packet all(T x) { return Eigen::internal::pset1<Packet>(x); }
  static Packet load(const T* from) { return Eigen::internal::ploadu<Packet>(from); }
  static void store(T* to, Packet x) { Eigen::internal::pstoreu(to, x); }
  // Of the first n lanes only. The others load as 0.
  static Packet load(const T* from, Index n) {
    T lanes[kLanes];
    for (Index i = 0; i < kLanes; ++i) lanes[i] = i < n ? from[i] : 0;
    return load(lanes);
  }
  static void store(T* to, Packet x, Index n) {
    T lanes[kLanes];
    store(lanes, x);
    for (Index i = 0; i < kLanes; ++i) {
      if (i < n) to[i] = lanes[i];
    }
  }

  static Packet add(Packet a, Packet b) { return Eigen::internal::padd(a, b); }
  static Packet sub(Packet a, Packet b) { return Eigen::internal::psub(a, b); }
  static Packet mul(Packet a, Packet b) { return Eigen::internal::pmul(a, b); }
  static Packet mul_add(Packet a, Packet b, Packet c) { return Eigen::internal::pmadd(a, b, c); }
  static Packet sqrt(Packet x) { return Eigen::internal::psqrt(x); }
  static T sum(Packet x) { return Eigen::internal::predux(x); }
  // out[k] += sign sum(x[k]), for k < 4.
  static void add_sums(const Packet* x, T sign, T* out) {
    for (int k = 0; k < 4; ++k) out[k] += sign * sum(x[k]);
  }
  static Packet nearest(Packet x) { return Eigen::internal::print(x); }
  // x 2^k, for a whole k that keeps 2^k normal.
  static Packet scaled(Packet x, Packet k) { return Eigen::internal::pldexp(x, k); }
  static bool any_less(Packet a, Packet b) {
    return Eigen::internal::predux_any(Eigen::internal::pcmp_lt(a, b));
  }
  // x where a < b, and otherwise 0.
  static Packet where_less(Packet a, Packet b, Packet x) {
    return Eigen::internal::pand(Eigen::internal::pcmp_lt(a, b), x);
  }
};

#include "ivbandit/linalg/simd/bodies.inc"

}  // namespace ivbandit::detail::simd::baseline
