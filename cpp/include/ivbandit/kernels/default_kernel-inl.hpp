#pragma once

#include "ivbandit/kernels/default_kernel.hpp"
#include "ivbandit/kernels/feature_tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE ColumnScales ColumnScales::of(const MatrixIn& points) {
  constexpr double kRounding = 1e-13;  // A column that varies by a smaller share is constant,
  constexpr double kTiny = 1e-40;      // and so is one whose powers would underflow.
  ColumnScales result{Vector(points.cols()), Vector(points.cols())};
  for (Index j = 0; j < points.cols(); ++j) {
    const Eigen::ArrayXd offsets = points.col(j).array() - points(0, j);
    const double range = offsets.maxCoeff() - offsets.minCoeff();
    result.centre[j] = points(0, j) + offsets.mean();
    const double scale = std::max(std::sqrt((offsets - offsets.mean()).square().mean()),
                                  range / kFeatureTuning.most_scales_in_range);
    const bool varies = scale > std::max(kRounding * std::abs(result.centre[j]), kTiny);
    result.scale[j] = varies ? scale : std::max(std::abs(result.centre[j]), 1.0);
  }
  return result;
}

IVBANDIT_INLINE void ColumnScales::admit(const Picks& read, const MatrixIn& points) {
  if (read.empty()) return;
  const Vector found = of(points).scale;
  for (Index j = 0; j < scale.size(); ++j) {
    if (std::binary_search(read.begin(), read.end(), j)) continue;
    centre[j] = 0;
    scale[j] = found[j];
  }
}

IVBANDIT_INLINE Index PolynomialBudget::degree_for(Index columns) const {
  Index result = degree;
  while (result > 1 && monomial_bound(Kernel::polynomial(result).terms()[0], columns) > terms)
    --result;
  return result;
}

IVBANDIT_INLINE std::vector<ExactFeatures> standard_monomials(const ColumnScales& scales,
                                                              const Picks& columns,
                                                              const PolynomialBudget& budget) {
  const Index degree = budget.degree_for(columns.empty() ? scales.scale.size() : length(columns));
  std::vector<ExactFeatures> parts;
  for (Index power = 1; power <= degree && scales.scale.size() > 0; ++power) {
    const Kernel all = Kernel::polynomial(power, 0);
    const Polynomial terms =
        expanded((columns.empty() ? all : all.on(columns)).terms()[0], scales.scale.size());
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

IVBANDIT_INLINE Features polynomial_features(const MatrixIn& points, const Picks& columns,
                                             const PolynomialBudget& budget,
                                             const Features* earlier) {
  ColumnScales scales = ColumnScales::of(points);
  if (earlier != nullptr) {
    const MonomialFeatures& linear = earlier->map().exact_parts()[0].monomials();
    scales = {linear.centre(), linear.per_scale().cwiseInverse()};
    scales.admit({linear.factors()}, points);
  }
  return grouped_by_part({standard_monomials(scales, columns, budget), {}}, points);
}

IVBANDIT_INLINE void DefaultKernel::rescale(const MatrixIn& points, Index context) {
  scales = ColumnScales::of(points);
  context_columns = context;
  if (log_lengths.size() > 0) return;
  log_lengths.resize(points.cols());
  const DefaultKernel read = narrowed();
  for (Index b = 0; b < 2; ++b)
    log_lengths.segment(blocks()[b].first, blocks()[b].second)
        .setConstant(usual_log_length(read.blocks()[b].second));
}

IVBANDIT_INLINE void DefaultKernel::widen(Picks wider, const MatrixIn& points) {
  scales.admit(columns, points);
  columns = std::move(wider);
}

IVBANDIT_INLINE DefaultKernel DefaultKernel::narrowed() const {
  if (columns.empty()) return *this;
  const Span<Index> read(columns);
  return {{scales.centre(read), scales.scale(read)},
          log_lengths(read),
          polynomial_parts,
          std::lower_bound(columns.begin(), columns.end(), context_columns) - columns.begin(),
          {}};
}

IVBANDIT_INLINE Vector DefaultKernel::lengthscales() const {
  return scales.scale.array() * log_lengths.array().exp();
}

IVBANDIT_INLINE Kernel DefaultKernel::rbf(double stretch) const {
  const Vector lengths = stretch * narrowed().lengthscales();
  const Kernel kernel = Kernel::rbf({lengths.begin(), lengths.end()});
  return columns.empty() ? kernel : kernel.on(columns);
}

IVBANDIT_INLINE Features DefaultKernel::features(const MatrixIn& candidates, Index rank,
                                                 const Execution& execution) const {
  constexpr double kLeastResidual = 1e-7;  // No learnt amplitude is large enough to use less.
  return grouped_by_part(
      {standard_monomials(scales, columns,
                          polynomial_parts ? kSmallQuadratic : PolynomialBudget{0}),
       choose_landmarks(rbf(), candidates, {rank, kLeastResidual}, execution)},
      candidates);
}

}  // namespace ivbandit::detail
