#pragma once

#include "ivbandit/evidence/moments.hpp"
#include "ivbandit/linalg/substitution.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Moments::Moments(Index size, Index leading)
    : mean_(Vector::Zero(size)), scatter_(zeros(size, leading)) {}

IVBANDIT_INLINE void Moments::add(MatrixOut rows, Span<double> weights,
                                  const Execution& execution) {
  const Index n = rows.rows() - 1;
  const double added = weights.empty() ? static_cast<double>(n) : total(weights);
  if (added == 0) return;
  const Vector roots = weights.vector().cwiseSqrt();
  const double between = std::sqrt(weight_ * added / (weight_ + added));
  weight_ += added;
  const double per_added = 1 / added;
  const double share = added / weight_;
  for (Index j = 0; j < rows.cols(); ++j) {
    auto column = rows.col(j).head(n).array();
    // Measured from one of its own values, a constant column has exactly no scatter.
    const double anchor = column[0];
    double mean = anchor;
    if (weights.empty()) {
      mean += simd::loops().sum_from(anchor, column.data(), n) * per_added;
      simd::loops().doubles.shift_and_scale(mean, 1, n, column.data());
    } else {
      mean += ((column - anchor) * weights.vector().array()).sum() / added;
      column = (column - mean) * roots.array();
    }
    rows(n, j) = between * (mean - mean_[j]);
    mean_[j] += (mean - mean_[j]) * share;
  }
  add_lower_products(rows, scatter_, execution);
}

IVBANDIT_INLINE void Moments::merge(const Moments& other) {
  if (other.weight_ == 0) return;
  require(other.size() == size() && other.leading() == leading(), "the sums are of other columns");
  const double share = other.weight_ / (weight_ + other.weight_);
  const Vector gap = other.mean_ - mean_;
  scatter_ += other.scatter_;
  add_outer(gap, gap.head(leading()), scatter_, weight_ * share);
  mean_ += share * gap;
  weight_ += other.weight_;
}

IVBANDIT_INLINE Moments Moments::picked(const Picks& entries) const {
  Moments result;
  result.weight_ = weight_;
  result.mean_ = mean_(Span<Index>(entries));
  result.scatter_ = detail::picked(symmetric_scatter(), entries);
  return result;
}

IVBANDIT_INLINE Moments Moments::mapped(const AffineMap& map, Index leading,
                                        const Execution& execution) const {
  Matrix S = scatter_;
  mirror_lower(S.topRows(S.cols()));
  const Matrix leading_slopes = map.slopes.topLeftCorner(leading, S.cols()).transpose();
  Moments result;
  result.weight_ = weight_;
  result.mean_ = product(map.slopes, mean_) + map.shift;
  result.scatter_ = product(map.slopes, product(S, leading_slopes, execution), execution);
  return result;
}

IVBANDIT_INLINE void Moments::whiten(Index first, const Matrix& L, const Execution& execution) {
  mirror_lower(scatter_.topRows(leading()));
  solve_lower(L, mean_.segment(first, L.rows()));
  parallel_blocks(execution, leading(), kPanelWidth, [&](Index left, Index count) {
    solve_lower(L, scatter_.block(first, left, L.rows(), count));
  });
  if (first < leading()) whiten_rows(L, scatter_.middleCols(first, L.rows()), execution);
}

IVBANDIT_INLINE void Moments::discount(double factor) {
  weight_ *= factor;
  scatter_ *= factor;
}

IVBANDIT_INLINE void Moments::clear() {
  weight_ = 0;
  mean_.setZero();
  scatter_.setZero();
}

IVBANDIT_INLINE Matrix Moments::symmetric_scatter() const {
  Matrix S = scatter_;
  mirror_lower(S);
  return S;
}

}  // namespace ivbandit::detail
