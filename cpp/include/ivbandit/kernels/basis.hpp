// Features for a model with a prior: the user's kernel, or the default one, in standard units.
#pragma once

#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "ivbandit/kernels/feature_map.hpp"

namespace ivbandit::detail {

struct ColumnScales {
  Vector centre;
  Vector scale;  // Positive.

  // points: (n, d), n > 0.
  static ColumnScales of(const MatrixIn& points) {
    ColumnScales result{Vector(points.cols()), Vector(points.cols())};
    for (Index j = 0; j < points.cols(); ++j) {
      const Eigen::ArrayXd offsets = points.col(j).array() - points(0, j);
      const double range = offsets.maxCoeff() - offsets.minCoeff();
      result.centre[j] = points(0, j) + offsets.mean();
      // By its deviation alone, a column that is seldom non-zero would outweigh all the others.
      const double scale =
          std::max(std::sqrt((offsets - offsets.mean()).square().mean()), range / 6);
      const bool varies = scale > std::max(1e-13 * std::abs(result.centre[j]), 1e-40);
      result.scale[j] = varies ? scale : std::max(std::abs(result.centre[j]), 1.0);
    }
    return result;
  }
};

// The monomials of exactly this degree in the standardised columns.
inline ExactFeatures standard_monomials(const ColumnScales& scales, Index degree) {
  const Polynomial terms = expanded(Kernel::polynomial(degree, 0).terms()[0], scales.scale.size());
  return {MonomialFeatures(terms, scales.centre, scales.scale), {}, {{}}};
}

// The highest degree, from 1 to `highest`, at which polynomials have at most `features` terms.
inline Index affordable_degree(Index columns, Index highest, double features) {
  Index degree = highest;
  while (degree > 1 && monomial_bound(Kernel::polynomial(degree).terms()[0], columns) > features) {
    --degree;
  }
  return degree;
}

// Features in groups, each with one prior variance. In standard units, (phi - centre) * unit, the
// variances of a group's features sum to 1 over the points that the basis was made for.
struct Basis {
  FeatureMap map;
  std::vector<Index> groups;  // Their sizes.
  Vector centre;
  Vector unit;
  double usual_residual = 0;  // The mean of map.residuals over those points.

  Basis() = default;
  Basis(FeatureMap features, std::vector<Index> sizes, const MatrixIn& points)
      : map(std::move(features)), groups(std::move(sizes)), unit(map.size()) {
    const Matrix F = map(points);
    centre = F.colwise().mean();
    usual_residual = map.residuals(points, F).mean();
    const Vector variances =
        (F.rowwise() - centre.transpose()).colwise().squaredNorm() / static_cast<double>(F.rows());
    Index first = 0;
    for (const Index size : groups) {
      const double variance = variances.segment(first, size).sum();
      const double square = centre.segment(first, size).squaredNorm();
      const double total = variance > 1e-24 * square ? variance : square;
      unit.segment(first, size).setConstant(total > 1e-280 ? 1 / std::sqrt(total) : 1);
      first += size;
    }
  }

  Index size() const { return unit.size(); }

  // Turns rows of raw features into standard units, in place.
  void standardise(MatrixOut F) const {
    const Index n = F.rows();
    for (Index j = 0; j < size(); ++j) {
      double* feature = F.data() + j * F.outerStride();
      const simd::Packet from = simd::all(centre[j]);
      const simd::Packet times = simd::all(unit[j]);
      Index i = 0;
      for (; i + simd::kLanes <= n; i += simd::kLanes)
        simd::store(feature + i, simd::pmul(simd::psub(simd::load(feature + i), from), times));
      for (; i < n; ++i) feature[i] = (feature[i] - centre[j]) * unit[j];
    }
  }

  // X: (n, d).  out: (n, size), in standard units.
  void transform(const MatrixIn& X, MatrixOut out) const {
    map.transform(X, out);
    standardise(out);
  }

  Matrix operator()(const MatrixIn& X) const {
    Matrix F = map(X);
    standardise(F);
    return F;
  }

  void serialize(Archive& archive) {
    archive(map, groups, centre, unit, usual_residual);
    archive.check_below(groups, size() + 1);
    archive.check(map.size() == size() && centre.size() == size() &&
                  std::accumulate(groups.begin(), groups.end(), Index{0}) == size());
  }
};

inline Matrix spread_sample(MatrixView X, Index count) {
  return X.matrix()(spread_rows(X.rows(), count), Eigen::indexing::all);
}

inline constexpr Index kScaleRows = 1024;

// One group: exact features if there are at most 4 `rank`, else landmarks.
inline Basis kernel_basis(const Kernel& kernel, MatrixView points, Index rank,
                          const Execution& execution = {}) {
  FeatureMap map = FeatureMap::within(kernel, points, 4 * rank, rank, execution, 1e-8);
  const Index size = map.size();
  return {std::move(map), {size}, spread_sample(points, kScaleRows)};
}

// One group for each degree from 1 up, in standardised columns.
inline Basis polynomial_basis(const MatrixIn& points, Index degree) {
  const ColumnScales scales = ColumnScales::of(points);
  std::vector<ExactFeatures> parts;
  std::vector<Index> groups;
  for (Index power = 1; power <= degree && points.cols() > 0; ++power) {
    groups.push_back(parts.emplace_back(standard_monomials(scales, power)).size());
  }
  return {FeatureMap(std::move(parts), {}), std::move(groups), points};
}

// The default kernel centres and scales its inputs, but squares them first.
inline double largest_input(const std::optional<Kernel>& kernel) {
  return kernel ? kernel->largest_input() : std::sqrt(kLargestValue);
}

// The default kernel: in standardised columns, a linear part, a quadratic part where there are few
// columns, and an RBF part with one length scale a column. Each part has its own amplitude.
struct DefaultKernel {
  ColumnScales scales;
  Vector log_lengths;  // In standardised units.
  bool polynomial_parts = true;
  Index first_block =
      0;  // The columns before this one (a context) and the rest (an action) start apart.

  // As (first column, columns).
  std::array<std::pair<Index, Index>, 2> blocks() const {
    return {{{0, first_block}, {first_block, log_lengths.size() - first_block}}};
  }

  // Typical distances grow as the root of the number of columns, and so does the starting point.
  static double usual_log_length(Index columns) {
    return std::log(std::sqrt(static_cast<double>(std::max<Index>(columns, 1))));
  }

  // Takes its scales from these points, and keeps any length scales that it has learnt.
  void rescale(const MatrixIn& points, Index context_columns = 0) {
    scales = ColumnScales::of(points);
    first_block = context_columns;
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

  Basis basis(const MatrixIn& candidates, Index rank, const Execution& execution = {}) const {
    std::vector<ExactFeatures> parts;
    std::vector<Index> groups;
    const Index degree = polynomial_parts ? affordable_degree(candidates.cols(), 2, 45) : 0;
    for (Index power = 1; power <= degree; ++power) {
      groups.push_back(parts.emplace_back(standard_monomials(scales, power)).size());
    }
    Landmarks landmarks = choose_landmarks(rbf(), candidates, {rank, 1e-7}, execution);
    groups.push_back(landmarks.size());
    return {FeatureMap(std::move(parts), std::move(landmarks)), std::move(groups), candidates};
  }

  bool fits(Index columns) const {
    return log_lengths.size() == 0 || log_lengths.size() == columns;
  }

  void serialize(Archive& archive) {
    archive(scales.centre, scales.scale, log_lengths, polynomial_parts, first_block);
    archive.check(scales.centre.size() == log_lengths.size() &&
                  scales.scale.size() == log_lengths.size());
    archive.check(first_block >= 0 && first_block <= log_lengths.size());
  }
};

}  // namespace ivbandit::detail
