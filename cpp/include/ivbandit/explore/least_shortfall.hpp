// For doses, where many arms are nearly as good as the best and each teaches about the others.
#pragma once

#include <algorithm>
#include <cmath>

#include "ivbandit/explore/thompson.hpp"

namespace ivbandit::detail {

// In each of some draws from the posterior, an arm falls short of that draw's best by a share of
// the range of its worths. With s the mean of those shares, an arm's probability is a mix of
//
//   its share of the wins,     and a weight  exp(-sharpness (s / the least s - 1)).
//
// The first is Thompson sampling. The second stays near the safest arm, and narrows as that
// becomes surer. The numbers were tuned on markets of bench/, with seeds that no figure reports.
struct LeastShortfall {
  static constexpr Index kDraws = 64;

  double width = 0.8;  // It multiplies the posterior's deviations.
  double win_share = 0.25;
  double sharpness = 1.5;

  void operator()(JointForecast& forecast, double* out) const {
    const Index K = forecast.rounds.arms;
    for (Index i = 0; i < forecast.rounds.size; ++i, out += K) {
      const MatrixIn draws = forecast.draws(i, kDraws, width, 0);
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

 private:
  static void add_shortfalls(const double* worths, Index K, double* out) {
    double best = kUnavailable;
    double worst = kInfinity;
    for (Index a = 0; a < K; ++a) {
      best = std::max(best, worths[a]);
      worst = worths[a] == kUnavailable ? worst : std::min(worst, worths[a]);
    }
    const double per_range = best > worst ? 1 / (best - worst) : 1;
    for (Index a = 0; a < K; ++a) out[a] += (best - worths[a]) * per_range;
  }
};

}  // namespace ivbandit::detail
