#pragma once

#include "ivbandit/linalg/picks.hpp"
#include "ivbandit/linalg/pivoted_cholesky.hpp"
#include "ivbandit/linalg/products.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Matrix picked(const Matrix& S, const Picks& rows, const Picks& columns) {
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

IVBANDIT_INLINE Matrix explained(const Matrix& S, const Picks& of, const Picks& by, double ridge) {
  Matrix second = picked(S, by);
  second.diagonal().array() += ridge;
  const PivotedCholesky cholesky(std::move(second), {length(by), kCollinear});
  const Matrix whitened = cholesky.whiten(picked(S, of, by));
  Matrix result = zeros(length(of), length(of));
  add_product_transposed(whitened, whitened, result);
  return result;
}

}  // namespace ivbandit::detail
