#pragma once

#include <Eigen/Eigenvalues>

#include "ivbandit/linalg/symmetric_eigen.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE SymmetricEigen::SymmetricEigen(const Matrix& A) {
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(A);
  values = solver.eigenvalues();
  vectors = solver.eigenvectors();
}

}  // namespace ivbandit::detail
