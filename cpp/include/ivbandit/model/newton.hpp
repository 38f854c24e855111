// Penalised maximum likelihood in an exponential family, by safeguarded Newton steps.
#pragma once

#include "ivbandit/model/likelihood.hpp"

namespace ivbandit::detail {

// theta' precision theta / 2 - slope . theta: a prior, and whatever other evidence there is.
struct Penalty {
  Matrix precision;
  Vector slope;
};

// A Newton decrement below this leaves theta exact to rounding.
inline constexpr double kConverged = 1e-12;

struct Mode {
  Vector theta;
  Matrix root;            // Lower triangular, with V(theta) = root root'.
  bool converged = true;  // If not, theta is the best point found.
};

// Minimises the likelihood's loss plus the penalty. Each step is halved until their sum has fallen
// enough. It stops when the Newton decrement is below `tolerance`, or too small to show in the sum.
Mode find_mode(const Likelihood& likelihood, const Penalty& penalty, Vector theta,
               double tolerance = kConverged, const Execution& execution = {});

// The z that minimises  (z - before)^2 / (2 variance) + loss(z)  for one reward.
template <typename AnyFamily>
double mode_of_score(const AnyFamily& family, double before, double variance, double reward) {
  constexpr int kMostSteps = 1000;  // Each moves z by at most 1, which no link overshoots by far.
  constexpr double kClose = 1e-6;
  double z = before;
  for (int iteration = 0; iteration < kMostSteps; ++iteration) {
    const double move = (family.residual(z, 1, reward) - (z - before) / variance) /
                        (family.weight(z, 1, reward) + 1 / variance);
    z += std::clamp(move, -1.0, 1.0);
    if (std::abs(move) < kClose) break;
  }
  return z;
}

}  // namespace ivbandit::detail
