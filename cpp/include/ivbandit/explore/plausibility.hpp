// From scores and their uncertainty to probabilities, in closed form.
#pragma once

#include <algorithm>
#include <cmath>

#include "ivbandit/explore/igw.hpp"

namespace ivbandit::detail {

// How little is known of an arm's gap to the leader.
struct Doubt {
  double variance = 0;  // Its posterior variance,
  double untested = 0;  // and that as a share of its prior variance.

  static Doubt of(double variance, double prior) {
    return {variance, variance < prior ? variance / prior : 1};
  }
};

// The leader has weight 1. Another arm, z standard errors behind, has
//
//   (variance / largest variance) / (1 + (z / width)^5)  +  caution untested^2 / (1 + z)
//
// The first part is like Thompson sampling, tilted towards the arms that would teach the most. The
// second guards against a prior scale that a few alike arms have set far too low: it keeps coming
// back to arms that only the prior rules out. Both are bolder the fewer coefficients, `freedom`,
// that scale was estimated from. The constants were tuned on seeds that no reported figure uses.
//
// In place: scores (n, K) in, probabilities out. Arms tied with the leader count as leaders.
inline void plausible_probabilities(double* scores, const Doubt* doubts, Index rounds, Index arms,
                                    double freedom) {
  constexpr double kHopeless = 40;  // Standard errors behind.
  freedom = std::max(freedom, 1.0);
  const double per_width = 1 / (0.6 * (1 + 2 / freedom));
  const double caution = 12 / (freedom * (1 + freedom / 40));
  for (Index i = 0; i < rounds; ++i, scores += arms, doubts += arms) {
    double best = kUnavailable;
    double largest = 0;
    for (Index a = 0; a < arms; ++a) {
      best = std::max(best, scores[a]);
      largest = std::max(largest, doubts[a].variance);
    }
    const double per_largest = 1 / largest;
    double total = 0;
    for (Index a = 0; a < arms; ++a) {
      const double gap = best - scores[a];
      const auto [variance, untested] = doubts[a];
      if (gap == 0) {
        scores[a] = 1;
      } else if (gap * gap < kHopeless * kHopeless * variance) {
        const double z = gap / std::sqrt(variance);
        const double w = z * per_width;
        const double tail = 1 + (w * w) * (w * w) * w;
        scores[a] = (std::min(variance * per_largest, 1.0) * (1 + z) +
                     caution * untested * untested * tail) /
                    (tail * (1 + z));
      } else {
        scores[a] = 0;
      }
      total += scores[a];
    }
    for (Index a = 0; a < arms; ++a) scores[a] /= total;
  }
}

}  // namespace ivbandit::detail
