#pragma once

#include "ivbandit/data/reward_summary.hpp"
#include "ivbandit/evidence/points/tallies.hpp"
#include "ivbandit/linalg/products.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void Tallies::add(Span<double> x, double count, double sum) {
  const Index row = points_.intern(x);
  counts_.resize(size());
  sums_.resize(size());
  counts_[row] += count;
  sums_[row] += sum;
}

IVBANDIT_INLINE void Tallies::discount(double factor) {
  summary_ *= factor;
  summary_slope_ *= factor;
  std::vector<Index> kept;
  for (Index i = 0; i < size(); ++i) {
    sums_[i] *= factor;
    counts_[i] *= factor;
    if (counts_[i] >= kForgottenWeight) kept.push_back(i);
  }
  if (length(kept) < size()) keep(kept);
}

IVBANDIT_INLINE void Tallies::carry(const Matrix& map) {
  Matrix whole = zeros(summary_.rows(), 1 + map.rows());  // Transposed, and with the level.
  whole(0, 0) = 1;
  whole.bottomRightCorner(summary_.rows() - 1, map.rows()) =
      map.leftCols(summary_.rows() - 1).transpose();
  summary_ = inner_products(whole, product(summary_, whole));
  summary_slope_ = inner_products(whole, summary_slope_);
}

IVBANDIT_INLINE Matrix Tallies::design(const Features& features, double constant,
                                       Index count) const {
  Matrix result(count, 1 + features.size());
  result.col(0).setConstant(constant);
  features.transform(Matrix(points().middle_rows(0, count).matrix()),
                     result.rightCols(features.size()));
  return result;
}

IVBANDIT_INLINE void Tallies::summarise(const Likelihood& first, const Vector& theta) {
  const Vector z = first.scores(theta);
  Matrix curvature = zeros(theta.size(), theta.size());
  first.add_curvature(z, curvature);
  mirror_lower(curvature);
  add_to_summary(curvature, product(curvature, theta) + first.downhill(z));
  std::vector<Index> kept(size() - z.size());
  std::iota(kept.begin(), kept.end(), z.size());
  keep(kept);
}

IVBANDIT_INLINE Source Tallies::summary(Index coefficients) const {
  Matrix normal = zeros(coefficients + 1, coefficients + 1);
  normal.topLeftCorner(summary_.rows(), summary_.rows()) = summary_;
  normal.col(coefficients).head(summary_.rows()) = summary_slope_;
  return Source::exact(std::move(normal));
}

IVBANDIT_INLINE void Tallies::add_to_summary(const Matrix& curvature, const Vector& slope) {
  const Index size = std::max(slope.size(), summary_slope_.size());
  summary_.conservativeResizeLike(zeros(size, size));
  summary_slope_.conservativeResizeLike(Vector::Zero(size));
  summary_.topLeftCorner(slope.size(), slope.size()) += curvature;
  summary_slope_.head(slope.size()) += slope;
}

IVBANDIT_INLINE void Tallies::keep(const std::vector<Index>& rows) {
  RowStore points(points_.columns());
  for (Index i = 0; i < length(rows); ++i) {
    points.append(this->points().row(rows[i]));
    counts_[i] = counts_[rows[i]];
    sums_[i] = sums_[rows[i]];
  }
  points_ = std::move(points);
  counts_.resize(size());
  sums_.resize(size());
}

}  // namespace ivbandit::detail
