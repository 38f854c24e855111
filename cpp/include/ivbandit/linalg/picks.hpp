// Parts of a matrix of sums of squares, picked by variable.
#pragma once

#include <vector>

#include "ivbandit/linalg/pivoted_cholesky.hpp"

namespace ivbandit::detail {

// A variable with a smaller share of its sum of squares to itself adds nothing to the others.
inline constexpr double kCollinear = 1e-11;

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
  Matrix result = zeros(length(rows), length(columns));
  for (Index i = 0, run = 1; i < result.rows(); i += run, run = 1) {
    if (rows[i] == Picks::kNone) continue;
    while (i + run < result.rows() && rows[i + run] == rows[i] + run) ++run;
    for (Index j = 0; j < result.cols(); ++j) {
      if (columns[j] != Picks::kNone) std::copy_n(&S(rows[i], columns[j]), run, &result(i, j));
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
  const PivotedCholesky cholesky(std::move(second), {length(by), kCollinear});
  const Matrix whitened = cholesky.whiten(picked(S, of, by));
  Matrix result = zeros(length(of), length(of));
  add_product_transposed(whitened, whitened, result);
  return result;
}

}  // namespace ivbandit::detail
