#pragma once

#include <algorithm>
#include <array>

#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/substitution.hpp"
#include "ivbandit/model/trust.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Matrix Trust::tempered(const Matrix& log, const Vector& variances,
                                       const Execution& execution) const {
  if (drift == 0) return log;
  const Index P = variances.size();
  Matrix precision = log.topLeftCorner(P, P);
  precision.diagonal() += (drift * variances.cwiseMin(kWidest)).cwiseInverse();
  Matrix lost = log.leftCols(P);
  whiten_rows(definite_root(precision, execution), lost, execution);
  Matrix result = log;
  add_product_transposed(lost, lost, result, -1);
  return result;
}

IVBANDIT_INLINE Trust Trust::weighed(const Matrix& log, const Matrix& live, const Vector& variances,
                                     const Execution& execution) {
  struct Candidate {
    double drift, prior;
  };
  // The first two count as sound: no model is exact, and many live rewards would show that.
  constexpr std::array<Candidate, 6> kCandidates{
      {{0, 0.5}, {1e-3, 0.1}, {1e-2, 0.1}, {0.1, 0.1}, {1, 0.1}, {10, 0.1}}};
  constexpr double kHopeless = 6;  // Once the log weights have fallen so far, they do not recover.
  std::array<double, kCandidates.size()> weights{};
  weights.fill(-kInfinity);
  double highest = -kInfinity;
  for (std::size_t k = 0; k < weights.size() && (k == 0 || weights[k - 1] > highest - kHopeless);
       ++k) {
    const Matrix told = Trust{1, kCandidates[k].drift}.tempered(log, variances, execution);
    weights[k] = std::log(kCandidates[k].prior) + log_mass(told + live, variances, execution) -
                 log_mass(told, variances, execution);
    highest = std::max(highest, weights[k]);
  }
  double total = 0;
  for (double& weight : weights) weight = total += std::exp(weight - highest);
  const auto median =
      std::lower_bound(weights.begin(), weights.end() - 1, total / 2) - weights.begin();
  return {weights[1] / total, kCandidates[median].drift};
}

IVBANDIT_INLINE double Trust::log_mass(const Matrix& form, const Vector& variances,
                                       const Execution& execution) {
  const Index P = variances.size();
  Matrix precision = form.topLeftCorner(P, P);
  precision.diagonal() += variances.cwiseInverse();
  const Matrix L = definite_root(precision, execution);
  Vector whitened = form.col(P).head(P);
  solve_lower(L, whitened);
  return (whitened.squaredNorm() - log_determinant(L)) / 2;
}

}  // namespace ivbandit::detail
