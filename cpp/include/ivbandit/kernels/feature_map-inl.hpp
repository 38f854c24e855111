#pragma once

#include "ivbandit/kernels/feature_map.hpp"
#include "ivbandit/linalg/substitution.hpp"

namespace ivbandit {
namespace detail {

IVBANDIT_INLINE FeatureMap::FeatureMap(ExactExpansion expansion)
    : exact_(std::move(expansion.parts)) {
  require(std::isfinite(expansion.dimension),
          "RBF and Matern kernels have no exact features; use a low rank");
  require(expansion.dimension <= limits::kFeatures, "the kernel has ", expansion.dimension,
          " exact features and the limit is ", limits::kFeatures,
          "; use a low rank, a lower degree or fewer columns");
}

IVBANDIT_INLINE FeatureMap FeatureMap::low_rank(const Kernel& kernel, MatrixView X, Index rank,
                                                const Execution& execution, double tolerance) {
  require_between<Index>(rank, 1, limits::kFeatures, "rank");
  check_points(kernel, X, "X");
  const Matrix points = spread_sample(X, landmark_candidates(rank));
  return FeatureMap(choose_landmarks(kernel, points, {rank, tolerance}, execution));
}

IVBANDIT_INLINE FeatureMap FeatureMap::within(const Kernel& kernel, MatrixView X, Index exact,
                                              Index rank, const Execution& execution,
                                              double tolerance) {
  ExactExpansion expansion = expand_exactly(kernel, X);
  return expansion.dimension <= static_cast<double>(std::min(exact, limits::kFeatures))
             ? FeatureMap(std::move(expansion))
             : low_rank(kernel, X, rank, execution, tolerance);
}

IVBANDIT_INLINE void FeatureMap::transform(const MatrixIn& X, MatrixOut out) const {
  Index first = 0;
  for (const auto& part : exact_) {
    part.transform(X, out.middleCols(first, part.size()));
    first += part.size();
  }
  if (landmarks_) landmarks_->transform(X, out.rightCols(landmarks_->size()));
}

IVBANDIT_INLINE Matrix FeatureMap::operator()(const MatrixIn& X, const Execution& execution) const {
  Matrix result(X.rows(), size());
  parallel_blocks(execution, X.rows(), kBlockRows, [&](Index top, Index rows) {
    transform(X.middleRows(top, rows), result.middleRows(top, rows));
  });
  return result;
}

IVBANDIT_INLINE Vector FeatureMap::residuals(const MatrixIn& X, const MatrixIn& F) const {
  Vector result = landmarks_ ? landmarks_->residuals(X, F.rightCols(landmarks_->size()))
                             : Vector::Zero(X.rows());
  for (const auto& part : exact_) part.add_residuals(X, result);
  return result;
}

IVBANDIT_INLINE Vector FeatureMap::explained(const MatrixIn& F) const {
  return F.rightCols(landmarks_ ? landmarks_->size() : size()).rowwise().squaredNorm();
}

IVBANDIT_INLINE bool FeatureMap::depends_on_data() const {
  return landmarks_ || std::any_of(exact_.begin(), exact_.end(),
                                   [](const auto& part) { return part.has_categories(); });
}

IVBANDIT_INLINE Matrix FeatureMap::take_triangle() {
  return landmarks_ ? std::exchange(landmarks_->triangle, {}) : Matrix();
}

IVBANDIT_INLINE void FeatureMap::rescale_parts(const Vector& factors) {
  Index first = 0;
  for (auto& part : exact_) {
    part.rescale(factors[first]);
    first += part.size();
  }
  if (!landmarks_) return;
  landmarks_->kernel = (factors[first] * factors[first]) * landmarks_->kernel;
  landmarks_->triangle *= factors[first];
}

IVBANDIT_INLINE KernelFunction::KernelFunction(FeatureMap features, Vector coefficients,
                                               double intercept)
    : features_(std::move(features)),
      coefficients_(std::move(coefficients)),
      intercept_(intercept) {
  // beta . L^-1 k = (L^-T beta) . k, so a prediction needs no triangular solve.
  const Matrix L = features_.take_triangle();
  solve_lower_transposed(L, coefficients_.tail(L.rows()));
}

IVBANDIT_INLINE Vector KernelFunction::operator()(MatrixView X, const Execution& execution) const {
  Vector result = Vector::Constant(X.rows(), intercept_);
  parallel_blocks(execution, X.rows(), 4 * kBlockRows, [&](Index first, Index count) {
    const Matrix points = X.middle_rows(first, count).matrix();
    Scratch scratch;
    for_blocks(count, kBlockRows, [&](Index top, Index rows) {
      auto block = scratch.matrix(rows, coefficients_.size());
      features_.transform(points.middleRows(top, rows), block);
      add_columns(block, coefficients_, result.segment(first + top, rows));
    });
  });
  return result;
}

}  // namespace detail

IVBANDIT_INLINE RowMatrix features(const Kernel& kernel, MatrixView X, MatrixView basis,
                                   std::optional<Index> rank, const Execution& execution) {
  detail::require(X.cols() == basis.cols(), "X has ", X.cols(), " columns but the basis has ",
                  basis.cols());
  detail::check_points(kernel, X, "X");
  const detail::FeatureMap map = rank
                                     ? detail::FeatureMap::low_rank(kernel, basis, *rank, execution)
                                     : detail::FeatureMap::exact(kernel, basis);
  return map(Matrix(X.matrix()), execution);
}

}  // namespace ivbandit
