#pragma once

#include <utility>

#include "ivbandit/base/chi_square.hpp"
#include "ivbandit/linalg/picks.hpp"
#include "ivbandit/linalg/pivoted_cholesky.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/model/additive_regression.hpp"
#include "ivbandit/model/priors.hpp"
#include "ivbandit/model/solver.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE AdditiveRegression::AdditiveRegression(MatrixView W, Matrix targets,
                                                       const Vector& weights,
                                                       const Execution& execution)
    : columns_(RobustColumns::without_levels(RowMatrix(spread_sample(W, kSampleRows))).dense) {
  constexpr int kStages = 4;  // Strong effects hide weak ones, which show once those are fitted.
  const Vector roots = weights.cwiseSqrt();
  const auto centred = [&](Matrix table) {
    table.rowwise() -= (inner_products(table, weights) / weights.sum()).col(0).transpose();
    return Matrix(roots.asDiagonal() * table);
  };
  const Matrix sizes = sizes_of(W);
  const Matrix lines = centred(sizes);
  targets = centred(std::move(targets));
  Matrix residuals = fit(lines, targets, targets, weights.sum(), execution);
  for (int stage = 0; stage < kStages && admit(W, sizes, roots, residuals); ++stage) {
    centre_.resize(0);
    const Matrix F = features(W);
    centre_ = inner_products(F, weights) / weights.sum();
    residuals = fit(side_by_side(lines, centred(F)), targets, residuals, weights.sum(), execution);
  }
}

IVBANDIT_INLINE Matrix AdditiveRegression::nonlinear_part(MatrixView W) const {
  return product(features(W), coefficients_);
}

IVBANDIT_INLINE Matrix AdditiveRegression::loadings(MatrixView W) const {
  return product(features(W), root_);
}

IVBANDIT_INLINE Matrix AdditiveRegression::sizes_of(MatrixView W) const {
  return Matrix::NullaryExpr(W.rows(), length(columns_), [&](Index i, Index j) {
    return columns_[j].size(W(i, columns_[j].index));
  });
}

IVBANDIT_INLINE void AdditiveRegression::write_curve(MatrixView W, Index j, MatrixOut out) const {
  constexpr double kQuarterTurn = 1.5707963267948966;
  constexpr double kRankShare = 0.6;  // The rest is by size, so that tails get their own place.
  constexpr double kTailSizes = 3;
  const RobustColumn& column = columns_[j];
  for (Index i = 0; i < W.rows(); ++i) {
    const double size = column.size(W(i, column.index));
    const double place = kRankShare * column.rank(W(i, column.index)) +
                         (1 - kRankShare) * std::clamp(size / kTailSizes, -1.0, 1.0);
    const double cosine = std::cos(kQuarterTurn * (place + 1));
    out(i, 0) = size * size / 4;
    double before = 1;
    double wave = cosine;
    for (Index k = 1; k < out.cols(); ++k) {
      out(i, k) = wave / static_cast<double>(k);
      wave = 2 * cosine * wave - std::exchange(before, wave);
    }
  }
}

IVBANDIT_INLINE Matrix AdditiveRegression::features(MatrixView W) const {
  Matrix F(W.rows(), size());
  Index next = 0;
  for (const Index j : curved_)
    write_curve(W, j, F.middleCols(std::exchange(next, next + kTerms), kTerms));
  const auto size_at = [&](Index i, Index j) { return columns_[j].size(W(i, columns_[j].index)); };
  for (std::size_t k = 0; k < pairs_.size(); k += 2, ++next) {
    for (Index i = 0; i < W.rows(); ++i)
      F(i, next) = size_at(i, pairs_[k]) * size_at(i, pairs_[k + 1]);
  }
  if (centre_.size() > 0) F.rowwise() -= centre_.transpose();
  return F;
}

IVBANDIT_INLINE Matrix AdditiveRegression::fit(const Matrix& F, const Matrix& targets,
                                               const Matrix& residuals, double rows,
                                               const Execution& execution) {
  constexpr Index kSteps = 8;
  const Vector units = (residuals.colwise().norm() / std::sqrt(rows)).cwiseMax(1 / kLargestValue);
  Model model;
  model.targets = targets.cols();
  model.append(length(columns_), kPriors.first_group);
  for (Index j = 0; j < length(curved_); ++j) {
    model.append(kSlow, kPriors.later_group);
    model.append(kTerms - kSlow, kPriors.later_group);
  }
  model.append(length(pairs_) / 2, kPriors.later_group);
  model.sources.push_back(
      {squares_of(side_by_side(F, targets * units.cwiseInverse().asDiagonal()), execution),
       {},
       rows - 1,
       Variance::usually(1)});
  const ModelFit found = solve(model, {kSteps}, execution);
  const Matrix coefficients = found.mean * units.asDiagonal();
  coefficients_ = coefficients.bottomRows(size());
  root_ = units[0] * found.root.bottomRightCorner(size(), size());
  return targets - product(F, coefficients);
}

IVBANDIT_INLINE double AdditiveRegression::p_value(Matrix columns, const Vector& roots,
                                                   const Matrix& residuals) {
  columns.rowwise() -= columns.colwise().mean().eval();
  double least = 1;
  for (Index t = 0; t < residuals.cols(); ++t) {
    const Matrix scores = roots.cwiseProduct(residuals.col(t)).asDiagonal() * columns;
    const PivotedCholesky spread(squares_of(scores), {columns.cols(), kCollinear});
    const double statistic = spread.whiten(scores.colwise().sum()).squaredNorm();
    if (spread.rank() > 0) least = std::min(least, chi_square_tail(statistic, spread.rank()));
  }
  return least;
}

IVBANDIT_INLINE bool AdditiveRegression::admit(MatrixView W, const Matrix& sizes,
                                               const Vector& roots, const Matrix& residuals) {
  constexpr double kLevel = 0.05;  // For all curves together, and likewise for all pairs.
  const Index before = size();
  const Index d = length(columns_);
  std::vector<std::pair<double, Index>> found;
  Matrix curve(W.rows(), kSlow);
  for (Index j = 0; j < d; ++j) {
    if (columns_[j].knots.size() < 3 || std::count(curved_.begin(), curved_.end(), j) > 0) continue;
    write_curve(W, j, curve);
    found.emplace_back(p_value(curve, roots, residuals) * static_cast<double>(d), j);
  }
  std::sort(found.begin(), found.end());
  for (const auto& [p, j] : found) {
    if (p < kLevel && length(curved_) < kMostCurves) curved_.push_back(j);
  }

  const auto paired = sizes.leftCols(std::min(d, kMostPaired));
  const Index m = paired.cols();
  Matrix statistics = zeros(m, m);
  for (Index t = 0; t < residuals.cols(); ++t) {
    const Matrix scores = roots.cwiseProduct(residuals.col(t)).asDiagonal() * paired;
    const Matrix spread =
        inner_products(scores.cwiseAbs2(), paired.cwiseAbs2()).cwiseMax(1 / kLargestValue);
    statistics =
        statistics.cwiseMax(inner_products(scores, paired).cwiseAbs2().cwiseQuotient(spread));
  }
  statistics.triangularView<Eigen::Upper>().setZero();
  for (std::size_t k = 0; k < pairs_.size(); k += 2) statistics(pairs_[k], pairs_[k + 1]) = 0;
  for (Index j = 0, k = 0; length(pairs_) < 2 * kMostPairs && m > 1; statistics(j, k) = 0) {
    if (chi_square_tail(statistics.maxCoeff(&j, &k), 1) * static_cast<double>(m * m) >= kLevel)
      break;
    pairs_.insert(pairs_.end(), {j, k});
  }
  return size() > before;
}

}  // namespace ivbandit::detail
