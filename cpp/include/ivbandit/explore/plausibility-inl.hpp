#pragma once

#include <algorithm>
#include <cmath>

#include "ivbandit/explore/plausibility.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void Plausibility::operator()(Forecast& forecast, double* out) const {
  const Index K = forecast.rounds.arms;
  const double d = std::max(forecast.degrees_of_freedom, 1.0);
  const double per_width = 1 / (settled_width * (1 + widening / d));
  const double caution = first_caution / (d * (1 + d / fading));
  forecast.write_worths(out);
  const GapVariance* gaps = forecast.gap_variances(out, hopeless).begin();
  for (Index i = 0; i < forecast.rounds.size; ++i, out += K, gaps += K) {
    double best = kUnavailable;
    double largest = 0;
    for (Index a = 0; a < K; ++a) {
      best = std::max(best, out[a]);
      largest = std::max(largest, gaps[a].posterior);
    }
    const double per_largest = 1 / largest;
    double total = 0;
    for (Index a = 0; a < K; ++a) {
      const double gap = best - out[a];
      const double variance = gaps[a].posterior * forecast.noise_ratio(i, a);
      const double share = gaps[a].share_of_prior;
      out[a] = gap == 0 ? 1 : 0;
      if (gap > 0 && gap * gap < hopeless * hopeless * variance) {
        const double z = gap / std::sqrt(variance);
        const double w = z * per_width;
        const double tail = 1 + (w * w) * (w * w) * w;
        out[a] =
            (std::min(variance * per_largest, 1.0) * (1 + z) + caution * share * share * tail) /
            (tail * (1 + z));
      }
      total += out[a];
    }
    for (Index a = 0; a < K; ++a) out[a] /= total;
  }
}

}  // namespace ivbandit::detail
