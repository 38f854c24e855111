#pragma once

#include <algorithm>
#include <cmath>

#include "ivbandit/explore/least_shortfall.hpp"
#include "ivbandit/explore/thompson.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void LeastShortfall::operator()(JointForecast& forecast, double* out) const {
  const Index K = forecast.rounds.arms;
  for (Index i = 0; i < forecast.rounds.size; ++i, out += K) {
    const MatrixIn draws = forecast.draws(i, kDraws, width, 0, Pairing::kOpposite);
    std::fill_n(out, K, 0.0);
    for (Index k = 0; k < kDraws; ++k) add_shortfalls(draws.col(k).data(), K, out);
    const double least = *std::min_element(out, out + K);
    double total = 0;
    for (Index a = 0; a < K; ++a)
      total += out[a] = out[a] > least ? std::exp(sharpness * (1 - out[a] / least)) : 1;
    for (Index a = 0; a < K; ++a) out[a] *= (1 - win_share) / total;
    for (Index k = 0; k < kDraws; ++k) add_wins(draws.col(k).data(), K, win_share / kDraws, out);
  }
}

IVBANDIT_INLINE void LeastShortfall::add_shortfalls(const double* worths, Index K, double* out) {
  double best = kUnavailable;
  double worst = kInfinity;
  for (Index a = 0; a < K; ++a) {
    best = std::max(best, worths[a]);
    worst = worths[a] == kUnavailable ? worst : std::min(worst, worths[a]);
  }
  const double per_range = best > worst ? 1 / (best - worst) : 1;
  for (Index a = 0; a < K; ++a) out[a] += (best - worths[a]) * per_range;
}

}  // namespace ivbandit::detail
