// Thompson sampling, with probabilities that are known exactly.
#pragma once

#include <algorithm>

#include "ivbandit/base/random.hpp"
#include "ivbandit/data/forecast.hpp"

namespace ivbandit::detail {

// Shares a prize among the arms with the highest of these K worths.
inline void add_wins(const double* worths, Index K, double prize, double* out) {
  const double highest = *std::max_element(worths, worths + K);
  const double share = prize / static_cast<double>(std::count(worths, worths + K, highest));
  for (Index a = 0; a < K; ++a) out[a] += worths[a] == highest ? share : 0;
}

// Each arm's probability is its share of wins in kDraws draws from the posterior. The arm is then
// drawn from those shares, so they are the true probabilities of this decision, and the arm has
// exactly Thompson's distribution. The draws depend on the seed and the decision's id alone.
struct Thompson {
  static constexpr Index kDraws = 64;  // More would only make the logged probabilities smoother.

  double width = 1;  // It multiplies the posterior's deviations.
  std::uint64_t seed = 0;

  void operator()(JointForecast& forecast, double* out) const {
    const Index K = forecast.rounds.arms;
    for (Index i = 0; i < forecast.rounds.size; ++i, out += K) {
      const MatrixIn draws =
          forecast.draws(i, kDraws, width, child_seed(seed, forecast.first_id + i), Pairing::kNone);
      std::fill_n(out, K, 0.0);
      for (Index k = 0; k < kDraws; ++k) add_wins(draws.col(k).data(), K, 1.0 / kDraws, out);
    }
  }
};

}  // namespace ivbandit::detail
