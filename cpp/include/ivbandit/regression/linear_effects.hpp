// Two-stage least squares with robust errors: dual IV with linear kernels and no penalty.
#pragma once

#include "ivbandit/linalg/ridge.hpp"
#include "ivbandit/regression/sample.hpp"
#include "ivbandit/regression/whitening.hpp"

namespace ivbandit {

// One entry for each column of X. An intercept is always fitted.
struct LinearEffects {
  Vector estimates;
  Vector std_errors;             // HC1.
  std::vector<bool> identified;  // False where the data fit other values just as well.
};

// With q the whitened [1, z] and A = E[q (1, x)']:   beta = A^+ E[q y],   e = y - beta . (1, x),
//
//   Var(beta) = A^+ E[e^2 q q'] A^+' / (n - rank A)
inline LinearEffects fit_linear_effects(const Sample& sample, const Execution& execution = {}) {
  detail::check_sample(sample);
  const Index p = sample.X.cols();
  const Index duals = 1 + sample.Z.cols();
  const auto write_duals = [&](const Sample& rows, MatrixOut out) {
    out.col(0).setOnes();
    out.middleCols(1, duals - 1) = rows.Z.matrix();
  };
  detail::Moments moments(duals + p + 1, duals + p);
  const auto write_row = [&](Index first, MatrixOut out) {  // [1, z, x, y]
    const Sample rows = sample.segment(first, out.rows());
    write_duals(rows, out);
    out.middleCols(duals, p) = rows.X.matrix();
    out.rightCols<1>() = rows.y.vector();
  };
  detail::accumulate(moments, sample.size(), sample.weights, write_row, execution);

  // The first q is the constant, which the intercept absorbs. The rest see centred variables.
  const detail::Whitening whitening(moments, duals, 0, execution);
  const Index ranked = whitening.size() - 1;
  const Matrix Ab = whitening.cross(moments, execution).rightCols(ranked).transpose();
  // In units of each column's spread, an instrument that moves nothing shows as a zero column.
  const Vector spread = (moments.scatter().diagonal().tail(p) / moments.weight()).cwiseSqrt();
  const Vector per_spread = (spread.array() > 0).select(spread.cwiseInverse(), 0);
  Matrix A = Ab.leftCols(p) * per_spread.asDiagonal();
  A = (A.array().abs() > 1e-13).select(A, 0);
  const Matrix inverse = detail::solve_ridge(A, Matrix::Identity(ranked, ranked), 0, execution);
  const Vector resolved = detail::product(inverse, A).diagonal();
  const double spare = moments.weight() - 1 - std::round(resolved.sum());
  detail::require(spare > 0, "there are ", moments.weight(), " rows for ", p + 1,
                  " coefficients; standard errors need more rows than coefficients");

  const Matrix influence = (per_spread.asDiagonal() * inverse).transpose();
  LinearEffects effects;
  effects.estimates = detail::inner_products(influence, Ab.col(p));
  const double intercept =
      moments.mean()[duals + p] - moments.mean().segment(duals, p).dot(effects.estimates);
  detail::Moments scores(p, p);
  const auto write_score = [&](Index first, MatrixOut out) {  // A^+ q e
    const Sample rows = sample.segment(first, out.rows());
    Matrix psi(rows.size(), duals);
    write_duals(rows, psi);
    const Vector errors =
        (rows.y.vector() - detail::product(rows.X.matrix(), effects.estimates)).array() - intercept;
    out = errors.asDiagonal() * detail::product(whitening(psi).rightCols(ranked), influence);
  };
  detail::accumulate(scores, sample.size(), sample.weights, write_score, execution);
  effects.std_errors = (scores.scatter().diagonal() / (moments.weight() * spare)).cwiseSqrt();
  for (const double share : resolved) effects.identified.push_back(share > 1 - 1e-6);
  return effects;
}

}  // namespace ivbandit
