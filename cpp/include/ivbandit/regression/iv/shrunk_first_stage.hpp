// A first stage that keeps only what the instruments really explain.
#pragma once

#include <Eigen/Eigenvalues>

#include "ivbandit/linalg/pivoted_cholesky.hpp"

namespace ivbandit::detail {

// Instruments that explain nothing still fit some noise, and that brings back the bias of least
// squares, with small standard errors. So each canonical direction, whose squared correlation is r
// and whose concentration is  c = rows r / (1 - r),  is shrunk by the factor  1 - chance / c,  or
// to nothing (James and Stein). `chance` is what M irrelevant instruments seldom exceed.
//
// slopes: (M, V), of V columns on M whitened instruments.  residual: (V, V), the covariance left.
inline Matrix shrunk_first_stage(const Matrix& slopes, const Matrix& residual, double rows) {
  const auto M = static_cast<double>(slopes.rows());
  const double chance = M + 2 * std::sqrt(2 * M);
  const Matrix B =
      PivotedCholesky(squares_of(slopes) + residual, {slopes.cols(), kCollinear}).whiten(slopes);
  if (B.size() == 0) return zeros(slopes.rows(), slopes.cols());
  const Eigen::SelfAdjointEigenSolver<Matrix> axes(squares_of(B));
  const Vector factors = axes.eigenvalues().unaryExpr([&](double r) {
    return rows * r > chance * (1 - r) ? (1 - chance * (1 - r) / (rows * r)) / r : 0;
  });
  const Matrix directions = product(B, axes.eigenvectors());
  return product(directions * factors.asDiagonal(), inner_products(directions, slopes));
}

}  // namespace ivbandit::detail
