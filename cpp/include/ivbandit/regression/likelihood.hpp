// Penalised maximum likelihood in an exponential family, by safeguarded Newton steps.
#pragma once

#include <utility>

#include "ivbandit/evidence/family.hpp"
#include "ivbandit/linalg/cholesky.hpp"

namespace ivbandit::detail {

// L(theta) = sum_a loss(z_a, n_a, s_a) + theta' P theta / 2 - q . theta,    z = offset + Phi theta
// P is the ridge, plus whatever earlier rows have been folded into it.
struct Likelihood {
  Family family;
  Matrix features;   // Phi: (rows, p)
  Vector counts;     // n
  Vector sums;       // s
  Matrix precision;  // P: (p, p)
  Vector pull;       // q: (p)
  double offset = 0;

  Vector scores(const Vector& theta) const { return product(features, theta).array() + offset; }

  template <typename Method>
  Vector by_row(const Vector& z, Method method) const {
    Vector result(z.size());
    for (Index a = 0; a < z.size(); ++a) result[a] = (family.*method)(z[a], counts[a], sums[a]);
    return result;
  }

  double value(const Vector& theta) const {
    const Vector pushed = product(precision, theta);
    return by_row(scores(theta), &Family::loss).sum() + theta.dot(pushed / 2 - pull);
  }

  // The lower triangle of  V = P + Phi' W Phi.
  Matrix curvature(const Vector& weights, const Execution& execution = {}) const {
    Matrix V = precision;
    add_lower_products(weights.cwiseSqrt().asDiagonal() * features, V, execution);
    return V;
  }
};

struct Mode {
  Vector theta;
  Matrix root;            // Lower triangular, with V(theta) = root root'.
  bool converged = true;  // If not, theta is the best point found.
};

// Each step is halved until L has fallen enough. It stops when the Newton decrement is below
// `tolerance`, or too small to show in L.
inline Mode maximise_likelihood(const Likelihood& likelihood, Vector theta,
                                double tolerance = 1e-12, const Execution& execution = {}) {
  constexpr int kMostSteps = 2000;  // A score that the data push towards infinity gains 1 a step.
  // In scores. An exponential link punishes more, so it grows only while it is what holds a step
  // back.
  constexpr double kUsualMove = 5;
  double longest_move = kUsualMove;
  double value = likelihood.value(theta);
  if (!(value <= likelihood.value(Vector::Zero(theta.size()))))
    value = likelihood.value(theta.setZero());
  for (int iteration = 0;; ++iteration) {
    execution.checkpoint();
    const Vector z = likelihood.scores(theta);
    const Vector downhill =
        inner_products(likelihood.features, likelihood.by_row(z, &Family::residual)) +
        likelihood.pull - product(likelihood.precision, theta);
    Matrix root = definite_root(
        likelihood.curvature(likelihood.by_row(z, &Family::weight), execution), execution);
    Vector step = downhill;
    solve_lower(root, step);
    const double decrement = step.squaredNorm();
    solve_lower_transposed(root, step);
    if (likelihood.family.is(FamilyKind::kGaussian) ||
        decrement < std::max(tolerance, 1e-14 * std::abs(value))) {
      return {theta + step, std::move(root)};
    }
    // Features that dwarf the ridge leave V too few digits to find the way.
    if (iteration == kMostSteps) return {std::move(theta), std::move(root), false};
    const double allowed =
        longest_move / product(likelihood.features, step).lpNorm<Eigen::Infinity>();
    double share = std::min(1.0, allowed);
    double lower = likelihood.value(theta + share * step);
    while (!(lower <= value - 1e-4 * share * decrement)) {
      share /= 2;
      if (!(share > 1e-30))
        return {std::move(theta), std::move(root)};  // Rounding allows no better.
      lower = likelihood.value(theta + share * step);
    }
    longest_move = share == allowed ? 2 * longest_move : kUsualMove;
    value = lower;
    theta += share * step;
  }
}

}  // namespace ivbandit::detail
