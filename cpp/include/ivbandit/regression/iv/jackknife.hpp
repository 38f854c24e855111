// Removes the bias of many dual features, which comes from each row helping to predict itself.
#pragma once

#include <Eigen/Eigenvalues>

#include "ivbandit/linalg/picks.hpp"

namespace ivbandit::detail {

// Corrected moments, as linear maps of the raw ones:  b <- of_moments b - of_own own_y.
struct Jackknife {
  Matrix Ab;          // (kept, D + 1)
  Matrix of_moments;  // (kept, m)
  Matrix of_own;      // (kept, D)
};

// Ab: (m, D + 1) holds whitened moments. own: (D + 1, D + 1) is the part of Ab' Ab that the rows'
// own first-stage residuals contribute. Subtracting it could leave A' A indefinite, so it is done
// along the directions in which A' A and own are both diagonal: each keeps its share of signal,
// and one with no signal left is dropped.
inline Jackknife remove_own_terms(const Matrix& Ab, const Matrix& own) {
  const Index D = Ab.cols() - 1;
  const Matrix A = Ab.leftCols(D);
  Jackknife nothing{Matrix(0, D + 1), Matrix(0, A.rows()), Matrix(0, D)};
  if (A.size() == 0) return nothing;
  const Eigen::SelfAdjointEigenSolver<Matrix> strengths(squares_of(A.transpose()));
  const Vector& values = strengths.eigenvalues();
  const Index rank = (values.array() > kCollinear * values.maxCoeff()).count();
  if (rank == 0) return nothing;
  const Matrix U = strengths.eigenvectors().rightCols(rank);
  const Matrix inverse = inner_products(A, U) * values.tail(rank).cwiseInverse().asDiagonal();

  const Eigen::SelfAdjointEigenSolver<Matrix> noise(
      inner_products(inverse, product(own.topLeftCorner(D, D), inverse)));
  const Index kept = (noise.eigenvalues().array() < 1).count();
  const Matrix W = noise.eigenvectors().leftCols(kept);
  Jackknife result{{}, product(U, W).transpose(), product(inverse, W).transpose()};
  result.Ab = product(result.of_moments, Ab);
  for (Index k = 0; k < kept; ++k) result.Ab.row(k).head(D) *= 1 - noise.eigenvalues()[k];
  result.Ab.col(D) -= product(result.of_own, own.col(D).head(D));
  return result;
}

}  // namespace ivbandit::detail
