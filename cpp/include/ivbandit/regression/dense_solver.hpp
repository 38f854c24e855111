// Dual IV on Gram matrices: exact for any kernel, and at worst cubic in the rows.
#pragma once

#include <utility>

#include "ivbandit/regression/feature_solver.hpp"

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
    accumulate(moments, sample.size(), sample.weights, fill, execution);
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

// (Q Q' K + lambda_primal I) theta = Q Q' y  is solved in its symmetric form
//
//   theta = Q (Q' K Q + lambda_primal I)^+ Q' y,      f(x) = sum_i theta_i k(x_i, x)
//
// which stays sound when K is singular. K is made a panel at a time and never stored.
inline KernelFunction solve_dense(const Kernel& kernel, const Kernel& dual_kernel,
                                  const Sample& sample, const Lambdas& lambdas,
                                  const Execution& execution = {}) {
  const Matrix X = sample.X.matrix();
  const Matrix Q = dual_projection(dual_kernel, sample, lambdas.dual, execution);
  Matrix KQ = Matrix::Zero(Q.rows(), Q.cols());
  parallel_blocks(execution, X.rows(), kPanelWidth, [&](Index first, Index count) {
    add_product(gram_of(kernel, X.middleRows(first, count), X), Q, KQ.middleRows(first, count));
  });
  Matrix system = inner_products(Q, KQ, execution);
  const double rounding = 4 * kEpsilon * gram_diagonal(kernel, X).mean();
  system.diagonal().array() += lambdas.primal;
  const PivotedCholesky cholesky(std::move(system), {Q.cols(), 1e-14, rounding}, execution);

  const Matrix target = inner_products(Q, sample.y.vector());
  const Matrix weights =
      cholesky.full_rank() ? cholesky.solve(target)
                           : cholesky.unwhiten(solve_ridge(cholesky.root(), target, 0, execution));
  return {FeatureMap(Landmarks{kernel, X, {}}), product(Q, weights)};
}

}  // namespace ivbandit::detail
