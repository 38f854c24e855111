// Inverse gap weighting: from scores to probabilities to an arm.
#pragma once

#include <algorithm>
#include <vector>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/base/random.hpp"

namespace ivbandit {
namespace detail {

// The score of an arm that cannot be played.
inline constexpr double kUnavailable = -kInfinity;

// p(a) = 1 / (K + gamma (best - score(a)))  over the K arms that can be played, and the best arms
// share the rest equally. In place: scores in, probabilities out.
inline void inverse_gap_weights(double* scores, Index arms, double gamma) {
  double best = kUnavailable;
  double playable = 0;
  for (Index a = 0; a < arms; ++a) {
    best = std::max(best, scores[a]);
    playable += scores[a] == kUnavailable ? 0 : 1;
  }
  constexpr double kLeader = -1;
  Index leaders = 0;
  Index first_leader = 0;
  double rest = 1;
  for (Index a = 0; a < arms; ++a) {
    if (scores[a] == best) {
      if (leaders++ == 0) first_leader = a;
      scores[a] = kLeader;
      continue;
    }
    // Halving first keeps the gap between two huge scores finite.
    const double half_gap = best / 2 - scores[a] / 2;
    scores[a] = scores[a] == kUnavailable ? 0 : 1 / (playable + 2 * (gamma * half_gap));
    rest -= scores[a];
  }
  if (leaders == 1) {
    scores[first_leader] = rest;
  } else {
    std::replace(scores, scores + arms, kLeader, rest / static_cast<double>(leaders));
  }
}

// Spends exactly one number of the generator, and never returns an arm of probability 0.
inline Index draw_arm(Span<double> probabilities, Random& random) {
  double left = random.uniform();
  Index arm = 0;
  for (Index a = 0; a < probabilities.size() && left >= 0; ++a) {
    if (probabilities[a] > 0) arm = a;
    left -= probabilities[a];
  }
  return arm;
}

}  // namespace detail

struct Draws {
  std::vector<Index> arms;  // (n)
  RowMatrix probabilities;  // (n, K)
};

class IGWSampler {
 public:
  explicit IGWSampler(std::uint64_t seed = 0) : random_(seed) {}

  // One arm for each row of scores: (n, K). A batch equals its rows taken one at a time.
  Draws sample(MatrixView scores, double gamma) {
    detail::require(scores.cols() > 0, "scores must hold at least one arm");
    detail::require_finite(scores, "scores", std::numeric_limits<double>::max());
    detail::require_non_negative(gamma, "gamma");
    Draws draws{{}, scores.matrix()};
    for (Index i = 0; i < scores.rows(); ++i) {
      double* row = &draws.probabilities(i, 0);
      detail::inverse_gap_weights(row, scores.cols(), gamma);
      draws.arms.push_back(detail::draw_arm({row, scores.cols()}, random_));
    }
    return draws;
  }

 private:
  detail::Random random_;
};

}  // namespace ivbandit
