// Features for which no kernel was given: polynomials and an RBF kernel in standardised columns.
#pragma once

#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "ivbandit/kernels/features.hpp"

namespace ivbandit::detail {

struct ColumnScales {
  Vector centre;
  Vector scale;  // Positive.

  // points: (n, d), n > 0.
  static ColumnScales of(const MatrixIn& points) {
    // By its deviation alone, a column that is seldom non-zero would outweigh all the others.
    constexpr double kMostScalesInRange = 6;
    constexpr double kRounding = 1e-13;  // A column that varies by a smaller share is constant,
    constexpr double kTiny = 1e-40;      // and so is one whose powers would underflow.
    ColumnScales result{Vector(points.cols()), Vector(points.cols())};
    for (Index j = 0; j < points.cols(); ++j) {
      const Eigen::ArrayXd offsets = points.col(j).array() - points(0, j);
      const double range = offsets.maxCoeff() - offsets.minCoeff();
      result.centre[j] = points(0, j) + offsets.mean();
      const double scale = std::max(std::sqrt((offsets - offsets.mean()).square().mean()),
                                    range / kMostScalesInRange);
      const bool varies = scale > std::max(kRounding * std::abs(result.centre[j]), kTiny);
      result.scale[j] = varies ? scale : std::max(std::abs(result.centre[j]), 1.0);
    }
    return result;
  }
};

// The highest degree, up to `degree`, at which a polynomial has at most `terms` terms.
struct PolynomialBudget {
  Index degree = 1;
  double terms = 0;

  Index degree_for(Index columns) const {
    Index result = degree;
    while (result > 1 && monomial_bound(Kernel::polynomial(result).terms()[0], columns) > terms)
      --result;
    return result;
  }
};

// A quadratic in up to 8 columns. With more, its terms would outnumber the early rows.
inline constexpr PolynomialBudget kSmallQuadratic{2, 45};

// The monomials of the standardised columns, in one part for each degree from 1 up.
inline std::vector<ExactFeatures> standard_monomials(const ColumnScales& scales, Index degree) {
  std::vector<ExactFeatures> parts;
  for (Index power = 1; power <= degree && scales.scale.size() > 0; ++power) {
    const Polynomial terms = expanded(Kernel::polynomial(power, 0).terms()[0], scales.scale.size());
    parts.push_back({MonomialFeatures(terms, scales.centre, scales.scale), {}, {{}}});
  }
  return parts;
}

// Standardised features with one group for each part of the map.
inline Features grouped_by_part(FeatureMap map, const MatrixIn& points) {
  std::vector<Index> groups;
  for (const ExactFeatures& part : map.exact_parts()) groups.push_back(part.size());
  if (map.landmarks()) groups.push_back(map.landmarks()->size());
  return {std::move(map), std::move(groups), points};
}

inline Features polynomial_features(const MatrixIn& points, const PolynomialBudget& budget) {
  const Index degree = budget.degree_for(points.cols());
  return grouped_by_part({standard_monomials(ColumnScales::of(points), degree), {}}, points);
}

// The default kernel centres and scales its inputs, but squares them first.
inline double largest_input(const std::optional<Kernel>& kernel) {
  return kernel ? kernel->largest_input() : std::sqrt(kLargestValue);
}

// In standardised columns: a linear part, a quadratic part where there are few columns, and an RBF
// part with one length scale a column. Each part has its own amplitude.
struct DefaultKernel {
  ColumnScales scales;
  Vector log_lengths;  // In standardised units.
  bool polynomial_parts = true;
  Index context_columns = 0;  // They come first, and their length scales start apart from the rest.

  // The context and the action, each as (first column, columns).
  std::array<std::pair<Index, Index>, 2> blocks() const {
    return {{{0, context_columns}, {context_columns, log_lengths.size() - context_columns}}};
  }

  // Typical distances grow as the root of the number of columns, and so does the starting point.
  static double usual_log_length(Index columns) {
    return std::log(std::sqrt(static_cast<double>(std::max<Index>(columns, 1))));
  }

  // Takes its scales from these points, and keeps any length scales that it has learnt.
  void rescale(const MatrixIn& points, Index context = 0) {
    scales = ColumnScales::of(points);
    context_columns = context;
    if (log_lengths.size() > 0) return;
    log_lengths.resize(points.cols());
    for (const auto& [first, count] : blocks())
      log_lengths.segment(first, count).setConstant(usual_log_length(count));
  }

  Vector lengthscales() const { return scales.scale.array() * log_lengths.array().exp(); }

  Kernel rbf(double stretch = 1) const {
    const Vector lengths = stretch * lengthscales();
    return Kernel::rbf({lengths.begin(), lengths.end()});
  }

  Features features(const MatrixIn& candidates, Index rank, const Execution& execution = {}) const {
    constexpr double kLeastResidual = 1e-7;  // No learnt amplitude is large enough to use less.
    const Index degree = polynomial_parts ? kSmallQuadratic.degree_for(candidates.cols()) : 0;
    return grouped_by_part({standard_monomials(scales, degree),
                            choose_landmarks(rbf(), candidates, {rank, kLeastResidual}, execution)},
                           candidates);
  }
};

}  // namespace ivbandit::detail
