#pragma once

#include <optional>
#include <utility>

#include "ivbandit/evidence/iv/dense_solver.hpp"
#include "ivbandit/evidence/iv/whitening.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/linalg/ridge.hpp"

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

// The same system without Q, which takes under a third of the work at full rank. With  L = F F':
//
//   theta = F u,      (F' S F + lambda_dual lambda_primal I) u = F' y,      S = K + lambda_primal I
//
// Here K, L, y and theta carry the roots of the rows' shares of the weight. Forming F' S F loses
// digits, and steps of refinement win them back. This gives up if those steps do not settle.
inline std::optional<Vector> solve_by_root(const Kernel& kernel, const Kernel& dual_kernel,
                                           const Sample& sample, const Lambdas& lambdas,
                                           const Execution& execution) {
  constexpr int kMostSteps = 5;      // Where they work at all, each gains several digits.
  constexpr double kSettled = 1e-9;  // A digit better than the exact solvers promise.
  const Vector all_roots = (sample.weight_vector() / sample.total_weight()).cwiseSqrt();
  const PivotedCholesky dual(scaled_gram(dual_kernel, sample.Z.matrix(), all_roots, execution), {},
                             execution);
  const Matrix& F = dual.trapezoid();
  const Vector roots = all_roots(dual.order());
  const Vector y = roots.cwiseProduct(sample.y.vector()(dual.order()));
  const Matrix X = sample.X.matrix()(dual.order(), Eigen::indexing::all);
  Matrix S = scaled_gram(kernel, X, roots, execution);
  S.diagonal().array() += lambdas.primal;
  const double ridge = lambdas.dual * lambdas.primal;
  Matrix system = lower_sandwich(F, S, execution);
  system.diagonal().array() += ridge;
  if (!factor_definite(system, execution)) return {};

  Vector u = Vector::Zero(F.cols());
  Vector theta = Vector::Zero(F.rows());
  Vector residuals = y;
  for (int steps = 0; steps < kMostSteps; ++steps) {
    execution.checkpoint();
    Vector step = inner_products(F, residuals) - ridge * u;
    solve_definite(system, step);
    u += step;
    Vector move = Vector::Zero(F.rows());
    add_columns(F, step, move);
    theta += move;
    if (move.norm() <= kSettled * theta.norm()) {
      Vector result(theta.size());
      result(dual.order()) = roots.cwiseProduct(theta);
      return result;
    }
    residuals = y;
    add_columns(S, theta, residuals, -1);
  }
  return {};
}

IVBANDIT_INLINE KernelFunction solve_dense(const Kernel& kernel, const Kernel& dual_kernel,
                                           const Sample& sample, const Lambdas& lambdas,
                                           const Execution& execution) {
  std::optional<Vector> theta;
  if (lambdas.dual > 0 && lambdas.primal > 0 && !dual_kernel.finite_rank())
    theta = solve_by_root(kernel, dual_kernel, sample, lambdas, execution);
  if (!theta) theta = solve_by_projection(kernel, dual_kernel, sample, lambdas, execution);
  return {FeatureMap(Landmarks{kernel, sample.X.matrix(), {}}), std::move(*theta)};
}

}  // namespace ivbandit::detail
