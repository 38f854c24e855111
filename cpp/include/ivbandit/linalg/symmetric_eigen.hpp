// The eigenvalues of a symmetric matrix. Eigen's solver is slow to compile, so one unit does that.
#pragma once

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

// A = vectors diag(values) vectors', with the values rising.
struct SymmetricEigen {
  // It reads the lower triangle.
  explicit SymmetricEigen(const Matrix& A);

  Vector values;
  Matrix vectors;
};

}  // namespace ivbandit::detail
