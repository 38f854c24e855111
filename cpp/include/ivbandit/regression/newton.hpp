// Penalised maximum likelihood in an exponential family, by safeguarded Newton steps.
#pragma once

#include <utility>

#include "ivbandit/evidence/likelihood.hpp"
#include "ivbandit/linalg/cholesky.hpp"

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
inline Mode find_mode(const Likelihood& likelihood, const Penalty& penalty, Vector theta,
                      double tolerance = kConverged, const Execution& execution = {}) {
  constexpr int kMostSteps = 2000;  // A score that the data push towards infinity gains 1 a step.
  // The most that a step may move a score, as an exponential link punishes more. It doubles while
  // it is what holds the steps back.
  constexpr double kUsualMove = 5;
  constexpr double kSufficientDecrease = 1e-4;  // Armijo's condition, at its customary value.
  constexpr double kRounding = 1e-14;
  constexpr double kShortestStep = 1e-30;
  const auto objective = [&](const Vector& at) {
    const Vector pushed = product(penalty.precision, at);
    return likelihood.loss(at) + at.dot(pushed / 2 - penalty.slope);
  };
  double longest_move = kUsualMove;
  double value = objective(theta);
  if (!(value <= objective(Vector::Zero(theta.size())))) value = objective(theta.setZero());
  for (int iteration = 0;; ++iteration) {
    execution.checkpoint();
    const Vector z = likelihood.scores(theta);
    Vector step = likelihood.downhill(z) + penalty.slope - product(penalty.precision, theta);
    Matrix curvature = penalty.precision;
    likelihood.add_curvature(z, curvature, execution);
    Matrix root = definite_root(curvature, execution);
    solve_lower(root, step);
    const double decrement = step.squaredNorm();
    solve_lower_transposed(root, step);
    if (likelihood.family.is(FamilyKind::kGaussian) ||
        decrement < std::max(tolerance, kRounding * std::abs(value))) {
      return {theta + step, std::move(root)};
    }
    // Features that dwarf the ridge leave V too few digits to find the way.
    if (iteration == kMostSteps) return {std::move(theta), std::move(root), false};
    const double allowed =
        longest_move / product(likelihood.features, step).lpNorm<Eigen::Infinity>();
    double share = std::min(1.0, allowed);
    double lower = objective(theta + share * step);
    while (!(lower <= value - kSufficientDecrease * share * decrement)) {
      share /= 2;
      // Rounding allows no better.
      if (!(share > kShortestStep)) return {std::move(theta), std::move(root)};
      lower = objective(theta + share * step);
    }
    longest_move = share == allowed ? 2 * longest_move : kUsualMove;
    value = lower;
    theta += share * step;
  }
}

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
