#pragma once

#include "ivbandit/evidence/iv/shrunk_first_stage.hpp"
#include "ivbandit/linalg/pivoted_cholesky.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/linalg/symmetric_eigen.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Matrix shrunk_first_stage(const Matrix& slopes, const Matrix& residual,
                                          double rows) {
  const auto M = static_cast<double>(slopes.rows());
  const double chance = M + 2 * std::sqrt(2 * M);
  const Matrix B =
      PivotedCholesky(squares_of(slopes) + residual, {slopes.cols(), kCollinear}).whiten(slopes);
  if (B.size() == 0) return zeros(slopes.rows(), slopes.cols());
  const SymmetricEigen axes(squares_of(B));
  const Vector factors = axes.values.unaryExpr([&](double r) {
    return rows * r > chance * (1 - r) ? (1 - chance * (1 - r) / (rows * r)) / r : 0;
  });
  const Matrix directions = product(B, axes.vectors);
  return product(directions * factors.asDiagonal(), inner_products(directions, slopes));
}

}  // namespace ivbandit::detail
