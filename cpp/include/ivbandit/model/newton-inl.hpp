#pragma once

#include <utility>

#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/substitution.hpp"
#include "ivbandit/model/newton.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Mode find_mode(const Likelihood& likelihood, const Penalty& penalty, Vector theta,
                               double tolerance, const Execution& execution) {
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

}  // namespace ivbandit::detail
