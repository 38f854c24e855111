// Optimism with soft edges, so that close calls are left to chance and a batch does not all go to
// one arm.
#pragma once

#include <algorithm>
#include <cmath>

#include "ivbandit/data/forecast.hpp"

namespace ivbandit::detail {

// With s the standard error of an arm's gap to the best-looking one, its index is
//
//   worth + width (its variance - the best-looking arm's) / s
//
// That is nearly an upper confidence bound, but what is unknown of all arms alike cancels. An arm's
// weight is  exp(-(the highest index - its own) / (softness width s)).  A worth below every reward
// so far is an error of the model, and counts as the least reward.
struct SoftOptimism {
  // width^2 = (usual_width room)^2 + widening log(1 + rewards) / d,  for d degrees of freedom an
  // arm. Where there are many, varied contexts do much of the exploring.
  double usual_width = 0.65;
  double widening = 0.35;
  // No arm can gain much on one that is nearly sure of the largest reward. So room is the
  // best-looking arm's distance from that, over this many deviations, and from least_room to 1.
  double headroom = 2;
  double least_room = 0.2;
  double softness = 0.07;
  double hopeless = 12;  // A weight below exp(-hopeless) is 0, so most late rounds are certain.

  void operator()(Forecast& forecast, double* out) const {
    const Index K = forecast.rounds.arms;
    const double widened = widening * std::log1p(forecast.rewards) / forecast.degrees_of_freedom;
    const RewardRange range = forecast.range_of_worths();
    const auto width_at = [&](double best) {
      const double room = std::clamp((range.high - best) / headroom, least_room, 1.0);
      return std::sqrt(usual_width * usual_width * room * room + widened);
    };
    forecast.write_worths(out);
    const double widest =
        width_at(forecast.rounds.size == 1 ? *std::max_element(out, out + K) : -kInfinity);
    const GapVariance* gaps =
        forecast.gap_variances(out, (1 + hopeless * softness) * widest).begin();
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
};

}  // namespace ivbandit::detail
