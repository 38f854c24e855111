// Thompson sampling, with probabilities that are known exactly.
#pragma once

#include <algorithm>

#include "ivbandit/base/random.hpp"
#include "ivbandit/data/forecast.hpp"

namespace ivbandit::detail {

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
          forecast.draws(i, kDraws, width, child_seed(seed, forecast.first_id + i));
      std::fill_n(out, K, 0.0);
      for (Index k = 0; k < kDraws; ++k) {
        const double* draw = draws.col(k).data();
        const double highest = *std::max_element(draw, draw + K);
        const auto winners = static_cast<double>(std::count(draw, draw + K, highest));
        for (Index a = 0; a < K; ++a) out[a] += draw[a] == highest ? 1 / (winners * kDraws) : 0;
      }
    }
  }
};

}  // namespace ivbandit::detail
