#pragma once

#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/model/likelihood_set.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE LikelihoodSet::LikelihoodSet(Parts parts)
    : parts_(std::move(parts)),
      likelihood_{parts_.family, design(parts_.points), parts_.counts, parts_.sums, parts_.offset} {
  const Index p = parts_.centre.size();
  const Vector z = likelihood_.scores(parts_.centre);
  Matrix curvature = parts_.ridge * Matrix::Identity(p, p);
  likelihood_.add_curvature(z, curvature);
  covariance_ = times_own_transpose(inverse_root(definite_root(curvature)));
  least_ = objective(parts_.centre, z);
}

IVBANDIT_INLINE bool LikelihoodSet::empty() const {
  const double norm = parts_.centre.norm();
  return norm > parts_.norm && -reach(-parts_.centre / norm, 0) > parts_.norm;
}

IVBANDIT_INLINE double LikelihoodSet::bound(Span<double> x, double side) const {
  const Eigen::Map<const Matrix> point(x.begin(), 1, x.size());
  const Matrix row = design(point);
  const FeatureMap& map = parts_.features->map();
  const double residual =
      map.depends_on_data() ? map.residuals(point, row.rightCols(row.cols() - 1))[0] : 0;
  return side * reach(side * row.transpose(), std::max(residual, 0.0));
}

IVBANDIT_INLINE Matrix LikelihoodSet::design(const MatrixIn& X) const {
  Matrix result(X.rows(), 1 + parts_.features->size());
  result.col(0).setConstant(parts_.constant);
  parts_.features->transform(X, result.rightCols(result.cols() - 1));
  return result;
}

IVBANDIT_INLINE double LikelihoodSet::objective(const Vector& theta, const Vector& z) const {
  return likelihood_.loss_of_scores(z) + parts_.ridge * theta.squaredNorm() / 2;
}

IVBANDIT_INLINE double LikelihoodSet::reach(const Vector& phi, double residual) const {
  constexpr int kMostTilts = 8;
  constexpr double kNearEdge = 0.1;  // The bound is flat in nu there.
  constexpr double kLongestLogStep = 2;
  const double unseen = residual / parts_.ridge;
  const double variance = phi.dot(product(covariance_, phi).col(0)) + unseen;
  double best = parts_.norm * std::sqrt(phi.squaredNorm() + residual);
  if (!(variance > 0)) return best;
  double nu = std::sqrt(2 * slack() / variance);
  Vector theta = parts_.centre;
  double step = 0;
  double last_miss = 0;
  for (int tilt = 0; tilt < kMostTilts; ++tilt) {
    const auto [value, error] = minimise(nu * phi, theta);
    const double spent = value - least_ + nu * nu * unseen / 2;
    best = std::min(best, phi.dot(theta) + nu * unseen + (slack() - spent + error) / nu);
    const double miss = std::log(spent / slack());
    if (!(std::abs(miss) > kNearEdge && std::isfinite(miss))) break;
    const double power = tilt == 0 ? 2 : std::max((miss - last_miss) / step, 1.0);
    step = std::clamp(-miss / power, -kLongestLogStep, kLongestLogStep);
    nu *= std::exp(step);
    last_miss = miss;
  }
  return best;
}

IVBANDIT_INLINE std::pair<double, double> LikelihoodSet::minimise(const Vector& tilt,
                                                                  Vector& theta) const {
  constexpr int kMostSteps = 40;
  constexpr int kMostHalvings = 60;
  Vector z = likelihood_.scores(theta);
  double value = objective(theta, z);
  Vector direction = Vector::Zero(theta.size());
  Vector last_downhill = direction;
  double last_decrement = kInfinity;
  for (int iteration = 0;; ++iteration) {
    const Vector downhill = likelihood_.downhill(z) + tilt - parts_.ridge * theta;
    const double error = downhill.squaredNorm() / (2 * parts_.ridge);
    if (error <= kTolerance * slack() || iteration == kMostSteps) return {value, error};
    const Vector newton = product(covariance_, downhill);
    direction =
        newton + std::max(newton.dot(downhill - last_downhill) / last_decrement, 0.0) * direction;
    if (!(direction.dot(downhill) > 0)) direction = newton;
    last_downhill = downhill;
    last_decrement = newton.dot(downhill);

    const Vector moves = product(likelihood_.features, direction);
    const double slope = direction.dot(downhill);
    double share = slope / (likelihood_.weights(z).dot(moves.cwiseAbs2()) +
                            parts_.ridge * direction.squaredNorm());
    for (int halving = 0;; ++halving, share /= 2) {
      if (halving == kMostHalvings) return {value, error};
      const double next = objective(theta + share * direction, z + share * moves);
      if (!(next - share * tilt.dot(direction) <= value - share * slope / 4)) continue;
      value = next;
      break;
    }
    theta += share * direction;
    z += share * moves;
  }
}

}  // namespace ivbandit::detail
