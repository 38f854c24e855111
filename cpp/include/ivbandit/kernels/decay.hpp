// The exponential inside stationary kernels.
#pragma once

#include <cstdint>
#include <cstring>

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

inline constexpr double kDecayCutoff = 346;

// out = exp(-s) for 0 <= s <= kDecayCutoff, to about two units in the last place.
//
// Eigen's exp divides, which makes it three times slower, and it never reaches 0. This one is
// exactly 0 at the cutoff, near 1e-150, as subnormal numbers would slow every later product.
// Compilers vectorise the loop, and its scalar tail rounds alike, so no result depends on where in
// memory it lies.
inline void decay(const double* s, Index size, double* out) {
  constexpr double kLog2E = 1.4426950408889634;
  constexpr double kLn2High = 0.6931471803691238;  // Ends in zero bits, so k times it is exact.
  constexpr double kLn2Low = 1.9082149292705877e-10;

  constexpr std::int32_t kSmallestPower = 499;

  for (Index i = 0; i < size; ++i) {
    // exp(-s) = 2^-k exp(r), with |r| <= log(2)/2 and a Taylor series for exp(r).
    const double nearest = s[i] * kLog2E + 0.5;
    const auto k = static_cast<std::int32_t>(nearest);
    const double r = (k * kLn2High - s[i]) + k * kLn2Low;
    const double r2 = r * r;
    const double r4 = r2 * r2;
    const double low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
    const double middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
    const double high = (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600);
    const double series = 1 + (r + r2 * (low + r4 * (middle + r4 * high)));
    const std::uint32_t exponent = k < kSmallestPower ? 1023 - k : 0;
    const std::uint64_t bits = std::uint64_t{exponent} << 52U;
    double power = 0;
    std::memcpy(&power, &bits, sizeof power);
    out[i] = series * power;
  }
}

}  // namespace ivbandit::detail
