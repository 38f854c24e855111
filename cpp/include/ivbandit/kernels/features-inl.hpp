#pragma once

#include "ivbandit/kernels/feature_tuning.hpp"
#include "ivbandit/kernels/features.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Features::Features(FeatureMap map, std::vector<Index> groups,
                                   const MatrixIn& points)
    : map_(std::move(map)), groups_(std::move(groups)), unit_(map_.size()) {
  constexpr double kRounding = 1e-24;  // A group that varies less than this is constant.
  constexpr double kUnderflow = 1e-280;
  const Matrix F = map_(points);
  centre_ = F.colwise().mean();
  usual_residual_ = map_.residuals(points, F).mean();
  const Vector variances =
      (F.rowwise() - centre_.transpose()).colwise().squaredNorm() / static_cast<double>(F.rows());
  Index first = 0;
  for (const Index size : groups_) {
    const double variance = variances.segment(first, size).sum();
    const double square = centre_.segment(first, size).squaredNorm();
    const double total = variance > kRounding * square ? variance : square;
    unit_.segment(first, size).setConstant(total > kUnderflow ? 1 / std::sqrt(total) : 1);
    first += size;
  }
}

IVBANDIT_INLINE void Features::transform(const MatrixIn& X, MatrixOut out) const {
  map_.transform(X, out);
  standardise(out);
}

IVBANDIT_INLINE Matrix Features::operator()(const MatrixIn& X) const {
  Matrix F = map_(X);
  standardise(F);
  return F;
}

IVBANDIT_INLINE FeaturesPtr shared(Features features) {
  return std::make_shared<const Features>(std::move(features));
}

IVBANDIT_INLINE Features kernel_features(const Kernel& kernel, MatrixView points, Index rank,
                                         const Execution& execution) {
  constexpr double kLeastResidual = 1e-8;  // Sums of squares could not resolve a finer feature.
  FeatureMap map =
      FeatureMap::within(kernel, points, kFeatureTuning.exact_features_a_landmark * rank, rank,
                         execution, kLeastResidual);
  const Index size = map.size();
  return {std::move(map), {size}, spread_sample(points, kScaleRows)};
}

}  // namespace ivbandit::detail
