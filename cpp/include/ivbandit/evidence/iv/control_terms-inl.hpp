#pragma once

#include "ivbandit/evidence/iv/control_terms.hpp"
#include "ivbandit/linalg/products.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void ControlTerms::transform(const MatrixIn& psi, const MatrixIn& X,
                                             MatrixOut out) const {
  if (size() == 0) return;
  Matrix parts = product(psi, weights.topRows(psi.cols()));
  add_product(X, weights.bottomRows(X.cols()), parts);
  parts.rowwise() += offsets.transpose();
  const Index columns = parts.cols() / 2;
  constexpr double kMeanOfNarrowBump = 0.4;  // Of bump(2 u), roughly, for a standard normal u.
  const auto bump = [](double x) { return std::exp(-x * x / 2); };
  for (Index j = 0; j < columns; ++j) {
    for (Index i = 0; i < parts.rows(); ++i) {
      const double v = parts(i, j);
      const double u = parts(i, columns + j);
      const double bend = (v * v - 1) / 2;
      out.row(i).segment<kPerGroup>(kPerGroup * j) << bend, bump(v + 2), bump(v + 1), bump(v),
          bump(v - 1), bump(v - 2);
      out.row(i).segment<kPerGroup>(kPerGroup * (columns + j)) << v * u / 2, v * (u * u - 1) / 2,
          v * (bump(2 * u) - kMeanOfNarrowBump), bend * u / 2, bend * (u * u - 1) / 2,
          bump(v) * u / 2;
    }
  }
  out /= std::sqrt(static_cast<double>(columns));
}

}  // namespace ivbandit::detail
