#pragma once

#include "ivbandit/kernels/default_kernel.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE ColumnScales ColumnScales::of(const MatrixIn& points) {
  // By its deviation alone, a column that is seldom non-zero would outweigh all the others.
  constexpr double kMostScalesInRange = 6;
  constexpr double kRounding = 1e-13;  // A column that varies by a smaller share is constant,
  constexpr double kTiny = 1e-40;      // and so is one whose powers would underflow.
  ColumnScales result{Vector(points.cols()), Vector(points.cols())};
  for (Index j = 0; j < points.cols(); ++j) {
    const Eigen::ArrayXd offsets = points.col(j).array() - points(0, j);
    const double range = offsets.maxCoeff() - offsets.minCoeff();
    result.centre[j] = points(0, j) + offsets.mean();
    const double scale =
        std::max(std::sqrt((offsets - offsets.mean()).square().mean()), range / kMostScalesInRange);
    const bool varies = scale > std::max(kRounding * std::abs(result.centre[j]), kTiny);
    result.scale[j] = varies ? scale : std::max(std::abs(result.centre[j]), 1.0);
  }
  return result;
}

IVBANDIT_INLINE Index PolynomialBudget::degree_for(Index columns) const {
  Index result = degree;
  while (result > 1 && monomial_bound(Kernel::polynomial(result).terms()[0], columns) > terms)
    --result;
  return result;
}

IVBANDIT_INLINE std::vector<ExactFeatures> standard_monomials(const ColumnScales& scales,
                                                              Index degree) {
  std::vector<ExactFeatures> parts;
  for (Index power = 1; power <= degree && scales.scale.size() > 0; ++power) {
    const Polynomial terms = expanded(Kernel::polynomial(power, 0).terms()[0], scales.scale.size());
    parts.push_back({MonomialFeatures(terms, scales.centre, scales.scale), {}, {{}}});
  }
  return parts;
}

IVBANDIT_INLINE Features grouped_by_part(FeatureMap map, const MatrixIn& points) {
  std::vector<Index> groups;
  for (const ExactFeatures& part : map.exact_parts()) groups.push_back(part.size());
  if (map.landmarks()) groups.push_back(map.landmarks()->size());
  return {std::move(map), std::move(groups), points};
}

IVBANDIT_INLINE void DefaultKernel::rescale(const MatrixIn& points, Index context) {
  scales = ColumnScales::of(points);
  context_columns = context;
  if (log_lengths.size() > 0) return;
  log_lengths.resize(points.cols());
  for (const auto& [first, count] : blocks())
    log_lengths.segment(first, count).setConstant(usual_log_length(count));
}

IVBANDIT_INLINE Vector DefaultKernel::lengthscales() const {
  return scales.scale.array() * log_lengths.array().exp();
}

IVBANDIT_INLINE Kernel DefaultKernel::rbf(double stretch) const {
  const Vector lengths = stretch * lengthscales();
  return Kernel::rbf({lengths.begin(), lengths.end()});
}

IVBANDIT_INLINE Features DefaultKernel::features(const MatrixIn& candidates, Index rank,
                                                 const Execution& execution) const {
  constexpr double kLeastResidual = 1e-7;  // No learnt amplitude is large enough to use less.
  const Index degree = polynomial_parts ? kSmallQuadratic.degree_for(candidates.cols()) : 0;
  return grouped_by_part({standard_monomials(scales, degree),
                          choose_landmarks(rbf(), candidates, {rank, kLeastResidual}, execution)},
                         candidates);
}

}  // namespace ivbandit::detail
