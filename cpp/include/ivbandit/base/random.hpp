// A seeded generator with its own transforms: the standard library's differ between platforms.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

inline constexpr std::uint64_t kGoldenRatioBits = 0x9e3779b97f4a7c15ULL;

// One step of SplitMix64.
inline std::uint64_t scramble(std::uint64_t x) {
  x += kGoldenRatioBits;
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebULL;
  return x ^ (x >> 31U);
}

// From random bits to [0, 1).
inline double unit_interval(std::uint64_t bits) {
  return static_cast<double>(static_cast<std::int64_t>(bits >> 11U)) * 0x1.0p-53;
}

// The seed of an independent stream, named by a number, below `seed`.
inline std::uint64_t child_seed(std::uint64_t seed, std::uint64_t stream) {
  return scramble(scramble(seed) ^ stream);
}

// A point of the unit disc, but for its centre.
struct DiscPoint {
  double u = 0;
  double v = 0;

  double square() const { return u * u + v * v; }

  // Marsaglia's polar method: a uniform point gives two independent normal numbers.
  std::array<double, 2> normals() const {
    const double stretch = std::sqrt(-2 * std::log(square()) / square());
    return {u * stretch, v * stretch};
  }
};

// Blackman and Vigna's xoshiro256++.
class Random {
 public:
  explicit Random(std::uint64_t seed = 0) {
    for (std::size_t i = 0; i < state_.size(); ++i) state_[i] = child_seed(seed, i);
  }

  std::uint64_t bits() {
    auto& [a, b, c, d] = state_;
    const std::uint64_t result = rotate(a + d, 23) + a;
    const std::uint64_t shifted = b << 17U;
    c ^= a;
    d ^= b;
    b ^= c;
    a ^= d;
    c ^= shifted;
    d = rotate(d, 45);
    return result;
  }

  // On [0, 1).
  double uniform() { return unit_interval(bits()); }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }

  // Uniform points. A miss is overwritten, which spares a branch that could not be foreseen.
  void fill(DiscPoint* points, Index n) {
    for (Index k = 0; k < n;) {
      const DiscPoint point{uniform(-1, 1), uniform(-1, 1)};
      points[k] = point;
      k += static_cast<Index>(point.square() < 1) * static_cast<Index>(point.square() > 0);
    }
  }

  // A point yields two values; the second waits for the next call.
  double normal() {
    has_spare_ = !has_spare_;
    if (!has_spare_) return spare_;
    DiscPoint point;
    fill(&point, 1);
    const auto [first, second] = point.normals();
    spare_ = second;
    return first;
  }

 private:
  friend struct Stored<Random>;

  static std::uint64_t rotate(std::uint64_t x, unsigned by) {
    return (x << by) | (x >> (64U - by));
  }

  std::array<std::uint64_t, 4> state_{};
  double spare_ = 0;
  bool has_spare_ = false;
};

}  // namespace ivbandit::detail
