// Optimism: all probability on the highest upper confidence bound.
#pragma once

#include <optional>

#include "ivbandit/data/forecast.hpp"
#include "ivbandit/explore/rules.hpp"

namespace ivbandit::detail {

struct Optimism {
  std::optional<double> width;  // In standard errors. Empty: that of the model's confidence set.
  double epsilon = 0;           // The share of rounds that are played uniformly instead.

  // A model that has begun to forget widens its errors by itself, so the width falls to this share.
  double least_share = 1;

  double share_of_width(double remembered) const {
    return std::max(std::sqrt(remembered), least_share);
  }

  template <typename AnyForecast>
  void operator()(AnyForecast& forecast, double* out) const {
    const Rounds& rounds = forecast.rounds;
    forecast.write_bounds(
        share_of_width(forecast.remembered) * width.value_or(forecast.certified_width), out);
    for (Index i = 0; i < rounds.size; ++i, out += rounds.arms) {
      share_among_highest(out, rounds.arms);
      if (epsilon == 0) continue;
      const Index playable = rounds.arms_available(i);
      for (Index a = 0; a < rounds.arms; ++a)
        out[a] = rounds.is_available(i, a) ? dithered(out[a], epsilon, playable) : 0;
    }
  }
};

}  // namespace ivbandit::detail
