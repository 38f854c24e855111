// A seeded generator with its own transforms: the standard library's differ between platforms.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

inline constexpr std::uint64_t kGoldenRatioBits = 0x9e3779b97f4a7c15ULL;

#include "ivbandit/base/bits.inc"

inline std::uint64_t scramble(std::uint64_t x) { return scrambled(x); }

// From random bits to [0, 1).
inline double unit_interval(std::uint64_t bits) {
  return static_cast<double>(static_cast<std::int64_t>(bits >> 11U)) * 0x1.0p-53;
}

// The seed of an independent stream, named by a number, below `seed`.
inline std::uint64_t child_seed(std::uint64_t seed, std::uint64_t stream) {
  return scramble(scramble(seed) ^ stream);
}

// Blackman and Vigna's xoshiro256++.
class Random {
 public:
  explicit Random(std::uint64_t seed = 0) {
    for (std::size_t i = 0; i < state_.size(); ++i) state_[i] = child_seed(seed, i);
  }

  std::uint64_t bits() {
    auto& [a, b, c, d] = state_;
    return next_bits(a, b, c, d);
  }

  const std::array<std::uint64_t, 4>& state() const { return state_; }

  // On [0, 1).
  double uniform() { return unit_interval(bits()); }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }

  // Marsaglia's polar method. It yields two values; the second waits for the next call.
  double normal() {
    has_spare_ = !has_spare_;
    if (!has_spare_) return spare_;
    const auto [u, v] = disc_point();
    const double stretch = std::sqrt(-2 * std::log(u * u + v * v) / (u * u + v * v));
    spare_ = v * stretch;
    return u * stretch;
  }

  // The value that waits, if one does.
  std::optional<double> spare() const { return has_spare_ ? std::optional(spare_) : std::nullopt; }

  // None may be waiting.
  void skip_two_normals() { disc_point(); }

 private:
  friend struct Stored<Random>;

  // Uniform in the unit disc, but for its centre.
  std::array<double, 2> disc_point() {
    while (true) {
      const double u = uniform(-1, 1), v = uniform(-1, 1);
      if (u * u + v * v < 1 && u * u + v * v > 0) return {u, v};
    }
  }

  std::array<std::uint64_t, 4> state_{};
  double spare_ = 0;
  bool has_spare_ = false;
};

}  // namespace ivbandit::detail
