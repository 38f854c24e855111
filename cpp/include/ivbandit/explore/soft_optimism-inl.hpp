#pragma once

#include <algorithm>
#include <cmath>

#include "ivbandit/explore/soft_optimism.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void SoftOptimism::operator()(Forecast& forecast, double* out) const {
  const Index K = forecast.rounds.arms;
  const double widened = std::max(forecast.remembered, least_widening) * widening *
                         std::log1p(forecast.rewards) / forecast.degrees_of_freedom;
  const RewardRange range = forecast.range_of_worths();
  const auto width_at = [&](double best) {
    const double room = std::clamp((range.high - best) / headroom, least_room, 1.0);
    return std::sqrt(usual_width * usual_width * room * room + widened);
  };
  forecast.write_worths(out);
  const double widest =
      width_at(forecast.rounds.size == 1 ? *std::max_element(out, out + K) : -kInfinity);
  const GapVariance* gaps = forecast.gap_variances(out, (1 + hopeless * softness) * widest).begin();
  for (Index i = 0; i < forecast.rounds.size; ++i, out += K, gaps += K) {
    const double width = width_at(*std::max_element(out, out + K));
    for (Index a = 0; a < K; ++a) {
      if (out[a] != kUnavailable) out[a] = std::max(out[a], range.low);
      if (gaps[a].posterior > 0) out[a] += width * gaps[a].excess / std::sqrt(gaps[a].posterior);
    }
    const Index first = std::max_element(out, out + K) - out;
    const double highest = out[first];
    double total = 0;
    for (Index a = 0; a < K; ++a) {
      const double behind = highest - out[a];
      const double unit =
          softness * width * std::sqrt(std::max(gaps[a].posterior, gaps[first].posterior));
      out[a] = behind < hopeless * unit ? std::exp(-behind / unit) : 0;
      if (!(behind > 0)) out[a] = 1;
      total += out[a];
    }
    for (Index a = 0; a < K; ++a) out[a] /= total;
  }
}

}  // namespace ivbandit::detail
