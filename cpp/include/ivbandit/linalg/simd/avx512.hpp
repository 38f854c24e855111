// The loops for x86-64 with AVX-512. baseline.hpp says what each operation does. Some have a mask
// of all lanes, because GCC 12 warns falsely of their plain forms.
#pragma once

#include "ivbandit/linalg/simd/avx2.hpp"

IVBANDIT_BEGIN_AVX512

namespace ivbandit::detail::simd::avx512 {

inline constexpr const char* kName = "avx512";
inline constexpr int kRegisters = 32;

template <typename T>
struct Vectors;

template <>
struct Vectors<double> {
  using Packet = __m512d;
  static constexpr Index kLanes = 8;

  static Packet all(double x) { return _mm512_set1_pd(x); }
  static Packet load(const double* from) { return _mm512_loadu_pd(from); }
  static void store(double* to, Packet x) { _mm512_storeu_pd(to, x); }
  static Packet add(Packet a, Packet b) { return _mm512_add_pd(a, b); }
  static Packet sub(Packet a, Packet b) { return _mm512_sub_pd(a, b); }
  static Packet mul(Packet a, Packet b) { return _mm512_mul_pd(a, b); }
  static Packet mul_add(Packet a, Packet b, Packet c) { return _mm512_fmadd_pd(a, b, c); }
  static __mmask8 mask(Index n) {
    return static_cast<__mmask8>((1U << static_cast<unsigned>(n)) - 1);
  }
  static Packet sqrt(Packet x) { return _mm512_maskz_sqrt_pd(mask(kLanes), x); }
  static Packet nearest(Packet x) { return _mm512_mask_roundscale_pd(x, mask(kLanes), x, 0); }
  static Packet scaled(Packet x, Packet k) { return _mm512_maskz_scalef_pd(mask(kLanes), x, k); }
  static Packet load(const double* from, Index n) { return _mm512_maskz_loadu_pd(mask(n), from); }
  static void store(double* to, Packet x, Index n) { _mm512_mask_storeu_pd(to, mask(n), x); }
  static __m256d folded(Packet x) {
    return _mm256_add_pd(_mm512_maskz_extractf64x4_pd(0xff, x, 0),
                         _mm512_maskz_extractf64x4_pd(0xff, x, 1));
  }
  static double sum(Packet x) { return avx2::Vectors<double>::sum(folded(x)); }
  static void add_sums(const Packet* x, double sign, double* out) {
    const __m256d halves[4] = {folded(x[0]), folded(x[1]), folded(x[2]), folded(x[3])};
    avx2::Vectors<double>::add_sums(halves, sign, out);
  }
  static bool any_less(Packet a, Packet b) { return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ) != 0; }
  static Packet where_less(Packet a, Packet b, Packet x) {
    return _mm512_maskz_mov_pd(_mm512_cmp_pd_mask(a, b, _CMP_LT_OQ), x);
  }
};

template <>
struct Vectors<float> {
  using Packet = __m512;
  static constexpr Index kLanes = 16;

  static Packet all(float x) { return _mm512_set1_ps(x); }
  static Packet load(const float* from) { return _mm512_loadu_ps(from); }
  static void store(float* to, Packet x) { _mm512_storeu_ps(to, x); }
  static Packet add(Packet a, Packet b) { return _mm512_add_ps(a, b); }
  static Packet sub(Packet a, Packet b) { return _mm512_sub_ps(a, b); }
  static Packet mul(Packet a, Packet b) { return _mm512_mul_ps(a, b); }
  static Packet mul_add(Packet a, Packet b, Packet c) { return _mm512_fmadd_ps(a, b, c); }
  static __mmask16 mask(Index n) {
    return static_cast<__mmask16>((1U << static_cast<unsigned>(n)) - 1);
  }
  static Packet sqrt(Packet x) { return _mm512_maskz_sqrt_ps(mask(kLanes), x); }
  static Packet nearest(Packet x) { return _mm512_mask_roundscale_ps(x, mask(kLanes), x, 0); }
  static Packet scaled(Packet x, Packet k) { return _mm512_maskz_scalef_ps(mask(kLanes), x, k); }
  static Packet load(const float* from, Index n) { return _mm512_maskz_loadu_ps(mask(n), from); }
  static void store(float* to, Packet x, Index n) { _mm512_mask_storeu_ps(to, mask(n), x); }
  static __m256 folded(Packet x) {
    return _mm256_add_ps(_mm512_maskz_extractf32x8_ps(0xff, x, 0),
                         _mm512_maskz_extractf32x8_ps(0xff, x, 1));
  }
  static float sum(Packet x) { return avx2::Vectors<float>::sum(folded(x)); }
  static void add_sums(const Packet* x, float sign, float* out) {
    const __m256 halves[4] = {folded(x[0]), folded(x[1]), folded(x[2]), folded(x[3])};
    avx2::Vectors<float>::add_sums(halves, sign, out);
  }
  static Packet where_less(Packet a, Packet b, Packet x) {
    return _mm512_maskz_mov_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), x);
  }
};

#include "ivbandit/linalg/simd/bodies.inc"

}  // namespace ivbandit::detail::simd::avx512

IVBANDIT_END_SET
