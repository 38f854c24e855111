// Dual IV on Gram matrices: exact for any kernel, and at worst cubic in the rows.
#pragma once

#include <optional>
#include <utility>

#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/regression/iv/feature_solver.hpp"

namespace ivbandit::detail {

// Q: (n, rank) with  Q Q' = w (L w + n lambda I)^-1 L w / n,  where L is the dual Gram matrix, w
// the diagonal matrix of weights and n their sum. Smooth kernels leave the rank far below the rows.
inline Matrix dual_projection(const Kernel& dual_kernel, const Sample& sample, double lambda,
                              const Execution& execution) {
  const Matrix Z = sample.Z.matrix();
  ExactExpansion exact = expand_exactly(dual_kernel, sample.Z);
  const Vector shares = sample.weight_vector() / sample.total_weight();
  if (exact.dimension <= static_cast<double>(std::min(sample.size(), limits::kFeatures))) {
    const Matrix psi = FeatureMap(std::move(exact))(Z, execution);
    Moments moments(psi.cols(), psi.cols());
    const auto fill = [&](Index first, MatrixOut out) { out = psi.middleRows(first, out.rows()); };
    accumulate(moments, sample.size(), sample.sample_weight, fill, execution);
    return shares.asDiagonal() * Whitening(moments, psi.cols(), lambda, execution)(psi, execution);
  }
  const Vector roots = shares.cwiseSqrt();
  const Matrix psi = roots.asDiagonal() *
                     PivotedCholesky(gram_of(dual_kernel, Z, Z, execution), {}, execution).root();
  Matrix second = lambda * Matrix::Identity(psi.cols(), psi.cols());
  add_lower_products(psi, second, execution);
  return roots.asDiagonal() *
         PivotedCholesky(std::move(second), {}, execution).whiten(psi, execution);
}

// (Q Q' K + lambda_primal I) theta = Q Q' y  in its symmetric form
//
//   theta = Q (Q' K Q + lambda_primal I)^+ Q' y
//
// which stays sound when K is singular. K is made a panel at a time and never stored.
inline Vector solve_by_projection(const Kernel& kernel, const Kernel& dual_kernel,
                                  const Sample& sample, const Lambdas& lambdas,
                                  const Execution& execution) {
  const Matrix X = sample.X.matrix();
  const Matrix Q = dual_projection(dual_kernel, sample, lambdas.dual, execution);
  Matrix KQ = zeros(Q.rows(), Q.cols());
  parallel_blocks(execution, X.rows(), kPanelWidth, [&](Index first, Index count) {
    add_product(gram_of(kernel, X.middleRows(first, count), X), Q, KQ.middleRows(first, count));
  });
  Matrix system = zeros(Q.cols(), Q.cols(), execution);
  add_lower_products(Q, KQ, system, execution);
  const double rounding = 4 * kEpsilon * gram_diagonal(kernel, X).mean();
  system.diagonal().array() += lambdas.primal;
  const PivotedCholesky cholesky(std::move(system), {Q.cols(), 1e-14, rounding}, execution);

  const Matrix target = inner_products(Q, sample.y.vector());
  const Matrix weights =
      cholesky.full_rank() ? cholesky.solve(target)
                           : cholesky.unwhiten(solve_ridge(cholesky.root(), target, 0, execution));
  return product(Q, weights);
}

// The same system, multiplied out so that it takes a fifth of the work where Q has full rank:
//
//   (L + lambda_dual lambda_primal S^-1) S theta = L y,      S = K + lambda_primal I
//
// Here K, L, y and theta carry the roots of the rows' shares of the weight. The two condition
// numbers multiply, so this gives up when the penalties are too small to hold them down.
inline std::optional<Vector> solve_by_inverse(const Kernel& kernel, const Kernel& dual_kernel,
                                              const Sample& sample, const Lambdas& lambdas,
                                              const Execution& execution) {
  constexpr double kWorstCondition = 1e10;
  const Vector roots = (sample.weight_vector() / sample.total_weight()).cwiseSqrt();
  Matrix S = scaled_gram(kernel, sample.X.matrix(), roots, execution);
  Matrix L = scaled_gram(dual_kernel, sample.Z.matrix(), roots, execution);
  double primal_norm = 0;  // Each bounds the largest eigenvalue.
  double dual_norm = 0;
  for (Index j = 0; j < S.cols(); ++j) {
    execution.checkpoint();
    primal_norm = std::max(primal_norm, S.col(j).lpNorm<1>());
    dual_norm = std::max(dual_norm, L.col(j).lpNorm<1>());
  }
  const double condition = 1 + primal_norm / lambdas.primal;
  if (!(condition * std::max(condition, dual_norm / lambdas.dual) < kWorstCondition)) return {};
  S.diagonal().array() += lambdas.primal;
  if (!factor_definite(S, execution)) return {};
  Vector theta = product(L, roots.cwiseProduct(sample.y.vector()));
  L += lambdas.dual * lambdas.primal * times_own_transpose(inverse_root(S, execution), execution);
  if (!factor_definite(L, execution)) return {};
  solve_definite(L, theta);
  solve_definite(S, theta);
  return roots.cwiseProduct(theta);
}

// Whether the dual Gram matrix has a rank above a quarter of its rows, judged on that many of them.
inline bool has_high_rank(const Kernel& dual_kernel, MatrixView Z, const Execution& execution) {
  const Matrix some = spread_sample(Z, Z.rows() / 4);
  return PivotedCholesky(gram_of(dual_kernel, some, some, execution), {}, execution).full_rank();
}

// f(x) = sum_i theta_i k(x_i, x).
inline KernelFunction solve_dense(const Kernel& kernel, const Kernel& dual_kernel,
                                  const Sample& sample, const Lambdas& lambdas,
                                  const Execution& execution = {}) {
  std::optional<Vector> theta;
  if (lambdas.dual > 0 && lambdas.primal > 0 && !dual_kernel.finite_rank() &&
      has_high_rank(dual_kernel, sample.Z, execution)) {
    theta = solve_by_inverse(kernel, dual_kernel, sample, lambdas, execution);
  }
  if (!theta) theta = solve_by_projection(kernel, dual_kernel, sample, lambdas, execution);
  return {FeatureMap(Landmarks{kernel, sample.X.matrix(), {}}), std::move(*theta)};
}

}  // namespace ivbandit::detail
