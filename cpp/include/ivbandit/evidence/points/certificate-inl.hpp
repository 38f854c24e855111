#pragma once

#include "ivbandit/evidence/points/certificate.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/products.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void Certificate::certify(Posterior& posterior, const Tallies& tallies,
                                          const Vector& offered) {
  constexpr double kSlack = 1 + 1e-9;  // So that rounding does not pass for a larger arm.
  const double bound = std::sqrt(offered.maxCoeff() + posterior.constant * posterior.constant);
  if (!stale_ && bound <= bounds_.kernel) return;
  const Matrix F = tallies.design(*posterior.features, posterior.constant, tallies.size());
  stale_ = false;
  bounds_.kernel = std::max({bounds_.kernel, bound * kSlack, 1 / kLargestValue});
  if (F.rows() > 0) bounds_.kernel = std::max(bounds_.kernel, F.rowwise().norm().maxCoeff());

  const double weight =
      theory::largest_weight(posterior.family, posterior.centre, bounds_) / bounds_.ridge;
  Matrix V = Matrix::Identity(F.cols(), F.cols());
  add_lower_products((weight * tallies.counts().vector()).cwiseSqrt().asDiagonal() * F, V);
  const Vector fit = product(F, posterior.theta);
  posterior.certified_width = theory::certified_width(
      posterior.family, log_determinant(definite_root(V)), total(tallies.counts()),
      fit.size() > 0 ? fit.lpNorm<Eigen::Infinity>() : 0, bounds_);
}

}  // namespace ivbandit::detail
