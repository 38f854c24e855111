// The loops for x86-64 with AVX2 and FMA. baseline.hpp says what each operation does.
#pragma once

#include <immintrin.h>

#include "ivbandit/linalg/simd/loops.hpp"
#include "ivbandit/linalg/simd/targets.hpp"

IVBANDIT_BEGIN_AVX2

namespace ivbandit::detail::simd::avx2 {

inline constexpr const char* kName = "avx2";
inline constexpr int kRegisters = 16;

template <typename T>
struct Vectors;

template <>
struct Vectors<double> {
  using Packet = __m256d;
  static constexpr Index kLanes = 4;

  static Packet all(double x) { return _mm256_set1_pd(x); }
  static Packet load(const double* from) { return _mm256_loadu_pd(from); }
  static void store(double* to, Packet x) { _mm256_storeu_pd(to, x); }
  static Packet add(Packet a, Packet b) { return _mm256_add_pd(a, b); }
  static Packet sub(Packet a, Packet b) { return _mm256_sub_pd(a, b); }
  static Packet mul(Packet a, Packet b) { return _mm256_mul_pd(a, b); }
  static Packet mul_add(Packet a, Packet b, Packet c) { return _mm256_fmadd_pd(a, b, c); }
  static Packet sqrt(Packet x) { return _mm256_sqrt_pd(x); }
  static Packet nearest(Packet x) { return _mm256_round_pd(x, _MM_FROUND_NINT); }
  static __m256i mask(Index n) {
    return _mm256_cmpgt_epi64(_mm256_set1_epi64x(n), _mm256_setr_epi64x(0, 1, 2, 3));
  }
  static Packet load(const double* from, Index n) { return _mm256_maskload_pd(from, mask(n)); }
  static void store(double* to, Packet x, Index n) { _mm256_maskstore_pd(to, mask(n), x); }
  static void add_sums(const Packet* x, double sign, double* out) {
    const Packet first = _mm256_hadd_pd(x[0], x[1]);
    const Packet second = _mm256_hadd_pd(x[2], x[3]);
    const Packet sums =
        add(_mm256_permute2f128_pd(first, second, 0x21), _mm256_blend_pd(first, second, 0b1100));
    store(out, mul_add(all(sign), sums, load(out)));
  }
  static double sum(Packet x) {
    const __m128d half = _mm_add_pd(_mm256_castpd256_pd128(x), _mm256_extractf128_pd(x, 1));
    return _mm_cvtsd_f64(_mm_add_sd(half, _mm_unpackhi_pd(half, half)));
  }
  static Packet scaled(Packet x, Packet k) {
    const __m256i power =
        _mm256_slli_epi64(_mm256_cvtepi32_epi64(_mm256_cvtpd_epi32(add(k, all(1023)))), 52);
    return mul(x, _mm256_castsi256_pd(power));
  }
  static bool any_less(Packet a, Packet b) {
    return _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LT_OQ)) != 0;
  }
  static Packet where_less(Packet a, Packet b, Packet x) {
    return _mm256_and_pd(_mm256_cmp_pd(a, b, _CMP_LT_OQ), x);
  }
};

template <>
struct Vectors<float> {
  using Packet = __m256;
  static constexpr Index kLanes = 8;

  static Packet all(float x) { return _mm256_set1_ps(x); }
  static Packet load(const float* from) { return _mm256_loadu_ps(from); }
  static void store(float* to, Packet x) { _mm256_storeu_ps(to, x); }
  static Packet add(Packet a, Packet b) { return _mm256_add_ps(a, b); }
  static Packet sub(Packet a, Packet b) { return _mm256_sub_ps(a, b); }
  static Packet mul(Packet a, Packet b) { return _mm256_mul_ps(a, b); }
  static Packet mul_add(Packet a, Packet b, Packet c) { return _mm256_fmadd_ps(a, b, c); }
  static Packet sqrt(Packet x) { return _mm256_sqrt_ps(x); }
  static Packet nearest(Packet x) { return _mm256_round_ps(x, _MM_FROUND_NINT); }
  static __m256i mask(Index n) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(n)),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  }
  static Packet load(const float* from, Index n) { return _mm256_maskload_ps(from, mask(n)); }
  static void store(float* to, Packet x, Index n) { _mm256_maskstore_ps(to, mask(n), x); }
  static void add_sums(const Packet* x, float sign, float* out) {
    const Packet halves = _mm256_hadd_ps(_mm256_hadd_ps(x[0], x[1]), _mm256_hadd_ps(x[2], x[3]));
    const __m128 sums =
        _mm_add_ps(_mm256_castps256_ps128(halves), _mm256_extractf128_ps(halves, 1));
    _mm_storeu_ps(out, _mm_fmadd_ps(_mm_set1_ps(sign), sums, _mm_loadu_ps(out)));
  }
  static float sum(Packet x) {
    const __m128 half = _mm_add_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    const __m128 pair = _mm_add_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_add_ss(pair, _mm_movehdup_ps(pair)));
  }
  static Packet scaled(Packet x, Packet k) {
    const __m256i power = _mm256_slli_epi32(_mm256_cvtps_epi32(add(k, all(127))), 23);
    return mul(x, _mm256_castsi256_ps(power));
  }
  static Packet where_less(Packet a, Packet b, Packet x) {
    return _mm256_and_ps(_mm256_cmp_ps(a, b, _CMP_LT_OQ), x);
  }
};

#include "ivbandit/linalg/simd/bodies.inc"

}  // namespace ivbandit::detail::simd::avx2

IVBANDIT_END_SET
