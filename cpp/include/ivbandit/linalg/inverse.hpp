// Inverses of positive definite matrices, and other whole-matrix steps that priors need.
#pragma once

#include <Eigen/Cholesky>
#include <vector>

#include "ivbandit/linalg/pivoted_cholesky.hpp"

namespace ivbandit::detail {

// Lower triangular L with L L' = S, from the lower triangle of S, in the order given. Where
// rounding has left S short of definite, its diagonal is stretched until the factor exists.
inline Matrix definite_root(const Matrix& S) {
  for (int attempt = 0; attempt < 8; ++attempt) {
    Matrix L = S;
    L.diagonal() *= 1 + 1e-13 * std::pow(100.0, attempt);
    if (Eigen::LLT<MatrixOut>(L).info() != Eigen::Success || !L.diagonal().allFinite()) continue;
    for (Index j = 1; j < L.cols(); ++j) L.col(j).head(j).setZero();
    return L;
  }
  fail("the fit overflowed; rescale the inputs or the rewards");
}

// Upper triangular R = L^-T, so that S^-1 = R R' and x' S^-1 x = |R' x|^2.
inline Matrix inverse_root(const MatrixIn& L) {
  constexpr Index kWidth = 24;  // Panels skip the zero half of the result.
  const Index n = L.rows();
  Matrix R = Matrix::Identity(n, n);
  for_blocks(n, kWidth, [&](Index first, Index count) {
    whiten_rows(L.bottomRightCorner(n - first, n - first), R.block(first, first, count, n - first));
  });
  return R;
}

// R R' for upper triangular R.
inline Matrix times_own_transpose(const MatrixIn& R) {
  constexpr Index kWidth = 24;
  const Index n = R.rows();
  Matrix S = Matrix::Zero(n, n);
  for_blocks(n, kWidth, [&](Index first, Index count) {
    add_product_transposed(R.block(first, first, count, n - first),
                           R.topRightCorner(first + count, n - first),
                           S.block(first, 0, count, first + count));
  });
  mirror_lower(S);
  return S;
}

// A' A, in full.
inline Matrix squares_of(const MatrixIn& A, const Execution& execution = {}) {
  Matrix S = Matrix::Zero(A.cols(), A.cols());
  add_lower_products(A, S, execution);
  mirror_lower(S);
  return S;
}

// first, first + 1, ..., and further runs of that kind after it.
class Picks : public std::vector<Index> {
 public:
  static constexpr Index kNone = -1;

  Picks& run(Index first, Index count) {
    for (Index i = 0; i < count; ++i) push_back(first + i);
    return *this;
  }
  Picks& none(Index count) {
    insert(end(), count, kNone);
    return *this;
  }
};

// S[rows, columns], with zeros for Picks::kNone.
inline Matrix picked(const Matrix& S, const Picks& rows, const Picks& columns) {
  Matrix result = Matrix::Zero(length(rows), length(columns));
  for (Index j = 0; j < result.cols(); ++j) {
    if (columns[j] == Picks::kNone) continue;
    for (Index i = 0; i < result.rows(); ++i) {
      if (rows[i] != Picks::kNone) result(i, j) = S(rows[i], columns[j]);
    }
  }
  return result;
}

inline Matrix picked(const Matrix& S, const Picks& both) { return picked(S, both, both); }

// The part of the sums of squares S[of, of] that the variables `by` explain:
//   S[of, by] (S[by, by] + ridge I)^+ S[by, of]
inline Matrix explained(const Matrix& S, const Picks& of, const Picks& by, double ridge = 0) {
  Matrix second = picked(S, by);
  second.diagonal().array() += ridge;
  const PivotedCholesky cholesky(std::move(second), {length(by), 1e-11});
  return squares_of(cholesky.whiten(picked(S, of, by)).transpose());
}

}  // namespace ivbandit::detail
