// Thompson sampling, with probabilities that are known exactly.
#pragma once

#include <algorithm>

#include "ivbandit/base/random.hpp"
#include "ivbandit/data/forecast.hpp"
#include "ivbandit/explore/rules.hpp"

namespace ivbandit::detail {

// Each arm's probability is its share of wins in kDraws draws from the posterior, and the winner of
// the first draw is played. The draws are exchangeable, so given all of them in no order, those
// shares are the true probabilities of the decision. They depend on the seed and the id alone.
struct Thompson {
  static constexpr Index kDraws = 64;  // More would only make the logged probabilities smoother.

  double width = 1;  // It multiplies the posterior's deviations.
  std::uint64_t seed = 0;

  // Of a policy with this seed.
  static Thompson seeded(double width, std::uint64_t seed) { return {width, child_seed(seed, 1)}; }
  std::uint64_t seed_of(Index id) const { return child_seed(seed, id); }

  // `first_wins`, unless it is null, gets the shares of the first draw alone. If it is `out`, no
  // other draw is made.
  template <typename AnyForecast>
  void operator()(AnyForecast& forecast, double* out, double* first_wins = nullptr) const {
    const Index K = forecast.rounds.arms;
    const Index count = first_wins == out ? 1 : kDraws;
    std::fill_n(out, forecast.rounds.size * K, 0.0);
    for (Index i = 0; i < forecast.rounds.size; ++i) {
      const MatrixIn draws =
          forecast.draws(i, count, width, seed_of(forecast.first_id + i), Pairing::kNone);
      for (Index k = 0; k < count; ++k)
        add_wins(draws.col(k).data(), K, 1 / static_cast<double>(count), out + i * K);
      if (first_wins == nullptr || first_wins == out) continue;
      std::fill_n(first_wins + i * K, K, 0.0);
      add_wins(draws.col(0).data(), K, 1, first_wins + i * K);
    }
  }
};

}  // namespace ivbandit::detail
