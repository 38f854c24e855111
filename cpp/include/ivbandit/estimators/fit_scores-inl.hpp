#pragma once

#include "ivbandit/estimators/fit_scores.hpp"
#include "ivbandit/evidence/control/treatment_residuals.hpp"
#include "ivbandit/linalg/pivoted_cholesky.hpp"
#include "ivbandit/linalg/products.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE double explained_deviance(const Family& family, const Vector& scores,
                                          const Sample& sample) {
  check_sample(sample);
  const Vector weights = sample.weight_vector();
  const double usual = family.score(weights.dot(sample.y.vector()) / weights.sum());
  double ours = 0;
  double plain = 0;
  for (Index i = 0; i < scores.size(); ++i) {
    const double y = sample.y[i];
    family.require_support(y);
    const auto deviance = [&](double score) {
      // The loss of Gaussian rewards would lose digits to a large offset.
      if (family.is(FamilyKind::kGaussian)) return (y - score) * (y - score);
      return family.loss(score, 1, y) - family.loss(family.score(y), 1, y);
    };
    ours += weights[i] * deviance(scores[i]);
    plain += weights[i] * deviance(usual);
  }
  if (plain > 0) return 1 - ours / plain;
  return ours > 0 ? 0 : 1;
}

IVBANDIT_INLINE double moment_score(const Vector& predictions, const Sample& sample,
                                    const Execution& execution) {
  constexpr Index kRowsAFeature = 8;
  constexpr Index kLandmarks = 32;
  constexpr Index kMostOfAKind = 128;
  check_sample(sample);
  const Index n = sample.size();
  const Index room = std::max<Index>(n / kRowsAFeature, 1);
  const Vector roots = sample.weight_vector().cwiseSqrt();
  const Matrix F =
      roots.asDiagonal() *
      side_by_side(Vector::Ones(n), flexible_columns(sample.Z, std::min(room, kLandmarks),
                                                     std::min(room, kMostOfAKind), execution));
  const Matrix Q = PivotedCholesky(squares_of(F, execution), {F.cols(), kCollinear}).whiten(F);
  const Vector errors = roots.cwiseProduct(sample.y.vector() - predictions);
  const double misfit =
      inner_products(Q, errors).squaredNorm() - Q.rowwise().squaredNorm().dot(errors.cwiseAbs2());
  const Vector y = roots.cwiseProduct(sample.y.vector());
  const double spread = (y - roots * (roots.dot(y) / roots.squaredNorm())).squaredNorm();
  return -misfit / (spread > 0 ? spread : roots.squaredNorm());
}

}  // namespace ivbandit::detail
