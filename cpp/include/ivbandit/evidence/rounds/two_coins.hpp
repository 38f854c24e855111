// Recasts a nearly certain choice as two coins: one for whether to explore at all, then the arm.
#pragma once

#include <algorithm>
#include <vector>

#include "ivbandit/base/types.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

// Let the favourite arm have probability 1 - r, with r below R = kTuning.second_coin_risk.
// Exploring with probability r / R, and then leaving the favourite with probability R, is the same
// policy. This draws the first coin, given the arm that was chosen, and returns the second coin's
// probabilities, which may lie in `out`.
//
// They are as valid for centring as the originals, and lose a share R of the information at
// most. But they make most rounds certain, and such rounds are much cheaper to learn from.
// `uniform` lies in [0, 1), and must be independent of the round.
inline Span<double> second_coin(Span<double> probabilities, Index chosen, double uniform,
                                std::vector<double>& out) {
  const Index favourite =
      std::max_element(probabilities.begin(), probabilities.end()) - probabilities.begin();
  double risk = 0;
  for (Index a = 0; a < probabilities.size(); ++a) risk += a == favourite ? 0 : probabilities[a];
  if (risk >= kTuning.second_coin_risk || risk == 0) return probabilities;
  const bool explored = chosen != favourite || uniform * (1 - risk) * kTuning.second_coin_risk <
                                                   risk * (1 - kTuning.second_coin_risk);
  out.resize(probabilities.size());
  for (Index a = 0; a < length(out); ++a)
    out[a] = explored ? probabilities[a] / risk * kTuning.second_coin_risk : 0;
  out[favourite] = explored ? 1 - kTuning.second_coin_risk : 1;
  return out;
}

}  // namespace ivbandit::detail
