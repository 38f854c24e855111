#pragma once

#include "ivbandit/evidence/iv/jackknife.hpp"
#include "ivbandit/linalg/picks.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/linalg/symmetric_eigen.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Jackknife remove_own_terms(const Matrix& Ab, const Matrix& own) {
  const Index D = Ab.cols() - 1;
  const Matrix A = Ab.leftCols(D);
  Jackknife nothing{Matrix(0, D + 1), Matrix(0, A.rows()), Matrix(0, D)};
  if (A.size() == 0) return nothing;
  const SymmetricEigen strengths(squares_of(A.transpose()));
  const Vector& values = strengths.values;
  const Index rank = (values.array() > kCollinear * values.maxCoeff()).count();
  if (rank == 0) return nothing;
  const Matrix U = strengths.vectors.rightCols(rank);
  const Matrix inverse = inner_products(A, U) * values.tail(rank).cwiseInverse().asDiagonal();

  const SymmetricEigen noise(inner_products(inverse, product(own.topLeftCorner(D, D), inverse)));
  const Index kept = (noise.values.array() < 1).count();
  const Matrix W = noise.vectors.leftCols(kept);
  Jackknife result{{}, product(U, W).transpose(), product(inverse, W).transpose()};
  result.Ab = product(result.of_moments, Ab);
  for (Index k = 0; k < kept; ++k) result.Ab.row(k).head(D) *= 1 - noise.values[k];
  result.Ab.col(D) -= product(result.of_own, own.col(D).head(D));
  return result;
}

}  // namespace ivbandit::detail
