// Recasts a nearly certain choice as two coins: one for whether to explore at all, then the arm.
#pragma once

#include <algorithm>
#include <vector>

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

// Let the favourite arm have probability 1 - r, with r below kRisk. Exploring with probability
// r / kRisk, and then leaving the favourite with probability kRisk, is the same policy. This draws
// the first coin, given the arm that was chosen, and writes the second coin's probabilities.
//
// They are as valid for centring as the originals, and lose a share kRisk of the information at
// most. But they make most rounds certain, and such rounds are much cheaper to learn from.
// `uniform` lies in [0, 1), and must be independent of the round.
inline void second_coin(Span<double> probabilities, Index chosen, double uniform,
                        std::vector<double>& out) {
  constexpr double kRisk = 0.05;
  out.assign(probabilities.begin(), probabilities.end());
  const Index favourite = std::max_element(out.begin(), out.end()) - out.begin();
  double risk = 0;
  for (Index a = 0; a < length(out); ++a) risk += a == favourite ? 0 : out[a];
  if (risk >= kRisk) return;
  const bool explored = chosen != favourite || uniform * (1 - risk) * kRisk < risk * (1 - kRisk);
  for (double& probability : out) probability = explored ? probability / risk * kRisk : 0;
  out[favourite] = explored ? 1 - kRisk : 1;
}

}  // namespace ivbandit::detail
