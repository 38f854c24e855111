// How one reward moves the score that it was earned at, whose prior is Gaussian.
#pragma once

#include "ivbandit/model/response.hpp"

namespace ivbandit::detail {

// The z that minimises  (z - before)^2 / (2 variance) + loss(z).
inline double mode_of_score(const Response& response, double before, double variance,
                            double reward) {
  constexpr int kMostSteps = 1000;  // Each moves z by at most 1, which no link overshoots by far.
  constexpr double kClose = 1e-6;
  double z = before;
  for (int iteration = 0; iteration < kMostSteps; ++iteration) {
    const double move = (response.residual(z, 1, reward) - (z - before) / variance) /
                        (response.weight(z, 1, reward) + 1 / variance);
    z += std::clamp(move, -1.0, 1.0);
    if (std::abs(move) < kClose) break;
  }
  return z;
}

// The score moves by  step variance,  and the reward counts as an observation of this weight.
struct ScoreStep {
  double step = 0;
  double weight = 0;
  bool is_long = false;

  // It is one Newton step, unless that would move the score by more than `longest_plain`. Then it
  // goes to the mode.
  static ScoreStep of(const Response& response, double before, double variance, double reward,
                      double longest_plain) {
    const double weight = response.weight(before, 1, reward);
    const double step = response.residual(before, 1, reward) / (1 + weight * variance);
    if (response.is_linear() || !(std::abs(step * variance) > longest_plain)) return {step, weight};
    const double after = mode_of_score(response, before, variance, reward);
    return {(after - before) / variance, response.weight(after, 1, reward), true};
  }
};

}  // namespace ivbandit::detail
