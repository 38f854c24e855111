#pragma once

#include <Eigen/QR>

#include "ivbandit/base/waiting.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/pivoted_cholesky.hpp"
#include "ivbandit/linalg/ridge.hpp"
#include "ivbandit/linalg/substitution.hpp"

namespace ivbandit::detail {

// The X of least norm among those that minimise |A X - B|.  A: (m, p).  B: (m, q).
inline Matrix least_norm_solution(const MatrixIn& A, const MatrixIn& B) {
  constexpr double kNoise = 1e-11;  // Relative size below which a column counts as dependent.
  const Index p = A.cols();
  const Vector norms = A.colwise().norm();
  if ((norms.array() == 0).all()) return zeros(p, B.cols());
  const Vector scale = (norms.array() > 0).select(norms.cwiseInverse(), 1);
  Eigen::ColPivHouseholderQR<Matrix> qr(Matrix(A * scale.asDiagonal()));
  qr.setThreshold(kNoise);
  const Index rank = qr.rank();
  const Matrix lower = qr.matrixQR().topLeftCorner(rank, rank).transpose();

  // In pivot order, with R = [R1 R2]: X = [R1^-1 Q'B; 0] fits, and [-R1^-1 R2; I] changes no fit.
  Matrix solution = zeros(p, B.cols());
  Matrix rotated = B;
  rotated.applyOnTheLeft(qr.householderQ().adjoint());
  solution.topRows(rank) = rotated.topRows(rank);
  solve_lower_transposed(lower, solution.topRows(rank));
  solution = scale.asDiagonal() * (qr.colsPermutation() * solution).eval();
  if (rank == p) return solution;

  Matrix idle(p, p - rank);
  idle.topRows(rank) = -qr.matrixQR().topRightCorner(rank, p - rank);
  idle.bottomRows(p - rank).setIdentity();
  solve_lower_transposed(lower, idle.topRows(rank));
  idle = (idle.array().abs() > kNoise).select(idle, 0);
  idle = scale.asDiagonal() * (qr.colsPermutation() * idle).eval();
  Matrix squares = zeros(p - rank, p - rank);
  add_lower_products(idle, squares);
  return solution - product(idle, PivotedCholesky(squares).solve(inner_products(idle, solution)));
}

IVBANDIT_INLINE Matrix solve_ridge(const MatrixIn& A, const MatrixIn& B, double lambda,
                                   const Execution& execution) {
  // The normal equations are quicker, but square the condition number.
  constexpr double kWellConditioned = 1e-6;
  const Index p = A.cols();
  const auto penalised_squares = [&](const MatrixIn& of) {
    Matrix squares = zeros(of.cols(), of.cols());
    squares.diagonal().setConstant(lambda);
    add_lower_products(of, squares, execution);
    return squares;
  };
  if (A.rows() < p && lambda > 0) {  // X = A' (A A' + lambda I)^-1 B is the smaller system.
    Matrix L = penalised_squares(A.transpose());
    const Vector diagonal = L.diagonal();
    if (factor_definite(L, execution) &&
        (L.diagonal().array().square() > kWellConditioned * diagonal.array()).all()) {
      Matrix weights = B;
      solve_definite(L, weights);
      return inner_products(A, weights, execution);
    }
  }
  const PivotedCholesky cholesky(penalised_squares(A), {p, kWellConditioned}, execution);
  if (cholesky.full_rank()) return cholesky.solve(inner_products(A, B, execution));
  if (lambda == 0) return in_one_step(execution, p, least_norm_solution, Matrix(A), Matrix(B));

  Matrix stacked(A.rows() + p, p);
  stacked << A, std::sqrt(lambda) * Matrix::Identity(p, p);
  Matrix targets = zeros(stacked.rows(), B.cols());
  targets.topRows(B.rows()) = B;
  return in_one_step(execution, p, least_norm_solution, stacked, targets);
}

}  // namespace ivbandit::detail
