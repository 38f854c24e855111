// A likelihood-ratio confidence set (Emmenegger, Mutny and Krause).
//
// Let L be the loss of the rewards, and Q the summed loss of predictions that were each made before
// their reward. With probability 1 - delta, at all times,  L(theta*) <= Q + log(1 / delta).  With
// |theta*| <= B, the true coefficients then lie in the set
//
//   J(theta) = L(theta) + ridge |theta|^2 / 2  <=  level = Q + log(1 / delta) + ridge B^2 / 2
//
// and for any nu > 0,    phi . theta*  <=  (level - min [J(theta) - nu phi . theta]) / nu.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "ivbandit/kernels/features.hpp"
#include "ivbandit/model/likelihood.hpp"

namespace ivbandit::detail {

// Immutable. theta is [level, beta], as in a posterior.
class LikelihoodSet {
 public:
  struct Parts {
    FeaturesPtr features;  // They must span the points.
    double constant = 0;
    Family family;
    double offset = 0;
    Matrix points;
    Vector counts, sums;
    double ridge = 1;
    double norm = 1;  // B
    double level = 0;
    Vector centre;  // The minimum of J. Any other point gives bounds that hold too.
  };

  explicit LikelihoodSet(Parts parts);

  const Parts& parts() const { return parts_; }

  // Whether all of the set lies beyond the bound on the norm. Then the rewards have refuted that
  // bound, the kernel or the family.
  bool empty() const;
  // In standard errors, if the likelihood were that of Gaussian rewards.
  double radius() const { return std::sqrt(2 * slack()); }

  // The highest score in the set at the point x if side is 1, and the lowest if it is -1. The
  // offset is left out.
  double bound(Span<double> x, double side) const;

 private:
  // Bounds are made tight to about this share of the slack. They hold however loose they are.
  static constexpr double kTolerance = 0.01;

  double slack() const { return std::max(parts_.level - least_, kTolerance); }

  Matrix design(const MatrixIn& X) const;
  double objective(const Vector& theta, const Vector& z) const;

  // The bound on phi . theta + sqrt(residual) u, where u is a coefficient that no reward informs.
  // It is tightest for the nu whose minimum lies on the set's edge, which secant steps look for.
  double reach(const Vector& phi, double residual) const;

  // Moves theta towards the minimum of  J - tilt . theta,  by conjugate gradients in the centre's
  // metric. Returns J there, and how much lower the minimum can lie:  |gradient|^2 / (2 ridge).
  std::pair<double, double> minimise(const Vector& tilt, Vector& theta) const;

  Parts parts_;
  Likelihood likelihood_;
  Matrix covariance_;  // The inverse of J's curvature at the centre,
  double least_ = 0;   // and its value there.
};

}  // namespace ivbandit::detail
