#pragma once

#include <algorithm>

#include "ivbandit/explore/igw.hpp"

namespace ivbandit {
namespace detail {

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

IVBANDIT_INLINE void InverseGapWeighting::operator()(Forecast& forecast, double* out) const {
  const Rounds& rounds = forecast.rounds;
  const auto gamma_for = [&](Index arms) {
    return std::sqrt(static_cast<double>(arms) * forecast.precision);
  };
  const double usual = gamma_for(rounds.arms);
  forecast.write_worths(out);
  for (Index i = 0; i < rounds.size; ++i, out += rounds.arms) {
    double gamma = rounds.available.empty() ? usual : gamma_for(rounds.arms_available(i));
    if (relative_to_values && !rounds.value.empty()) {
      const double size = rounds.values_of(i).vector().cwiseAbs().mean();
      gamma = size > 0 ? gamma / size : 0;
    }
    inverse_gap_weights(out, rounds.arms, gamma);
  }
}

IVBANDIT_INLINE Index draw_arm(Span<double> probabilities, Random& random) {
  double left = random.uniform();
  Index arm = 0;
  for (Index a = 0; a < probabilities.size() && left >= 0; ++a) {
    if (probabilities[a] > 0) arm = a;
    left -= probabilities[a];
  }
  return arm;
}

}  // namespace detail

IVBANDIT_INLINE Draws IGWSampler::sample(MatrixView scores, double gamma) {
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

}  // namespace ivbandit
