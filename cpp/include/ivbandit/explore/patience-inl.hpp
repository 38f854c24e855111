#pragma once

#include <algorithm>
#include <cmath>

#include "ivbandit/explore/patience.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void Patience::operator()(Forecast& forecast, double waiting, double* probabilities,
                                          std::vector<double>& work) const {
  if (waiting < least_waiting) return;
  const Index K = forecast.rounds.arms;
  work.resize(K);
  forecast.write_worths(work.data());
  const Index leader = std::max_element(work.begin(), work.end()) - work.begin();
  if (1 - probabilities[leader] <= multiple / waiting) return;
  const Span<GapVariance> gaps = forecast.gap_variances(work.data(), reach);
  const double noise = forecast.noise();
  for (Index a = 0; a < K; ++a) {
    const double variance = gaps[a].posterior;
    if (!(variance > 0) || probabilities[a] <= multiple / waiting) continue;
    const double halving = std::pow(noise * forecast.rounds.value_of(0, a), 2) / variance;
    const double is_better = std::erfc((work[leader] - work[a]) / std::sqrt(2 * variance)) / 2;
    const double taken =
        std::max(probabilities[a] - std::max(multiple * (1 + halving) / waiting, is_better), 0.0);
    probabilities[a] -= taken;
    probabilities[leader] += taken;
  }
}

}  // namespace ivbandit::detail
