#pragma once

#include <utility>

#include "ivbandit/data/row_store.hpp"
#include "ivbandit/kernels/adaptive_features.hpp"
#include "ivbandit/kernels/feature_tuning.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/picks.hpp"
#include "ivbandit/linalg/rank_one.hpp"
#include "ivbandit/linalg/symmetric_eigen.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE AdaptiveFeatures::AdaptiveFeatures(RobustColumns columns, MatrixView sample,
                                                   const Relevance& relevance, const Extent& extent,
                                                   const Execution& execution)
    : columns_(std::move(columns)) {
  if (columns_.dense.empty()) return;
  set_metric(relevance, extent);
  pick_polynomial_columns(extent);
  if (extent.finest >= kCoarse) {
    most_landmarks_ = extent.landmarks;
    place_landmarks(sample, std::min(extent.landmarks, extent.most), execution);
  }
  finish();
  const Matrix raw = (*this)(sample);
  standardise_on(raw);
  usual_residual_ = mean_residual(raw.bottomRightCorner(held_out(sample.rows()), landmarks()));
}

IVBANDIT_INLINE AdaptiveFeatures::LeftOut AdaptiveFeatures::write(Span<double> x, double* out,
                                                                  Scratch& scratch) const {
  out[0] = 1;
  if (size() == 1) return {};
  const Index p = length(columns_.dense);
  const Index m = landmarks();
  auto work = scratch.matrix(std::max(p, m), 3);
  LeftOut left;
  auto blends = work.col(0).head(p);
  for (Index j = 0; j < p; ++j) {
    const RobustColumn& column = columns_.dense[j];
    const double value = column.read(columns_.cell(x, column.index));
    const double size = column.size(value);
    if (m > 0) blends[j] = blend(column.rank(value), size);
    const Index k = linear_place_[j];
    if (k == 0) continue;
    out[k] = size;
    if (!column.covers(value))
      left.linear += std::pow(((value - column.centre) * column.per_scale - size) * unit_[k], 2);
  }
  left.linear = std::min(left.linear, kLargestValue);
  Index next = starts_[kQuadratic];
  each_product([&](Index k, Index l) { out[next++] = out[k] * out[l]; });
  if (m > 0) {
    auto placed = work.col(1).head(p);
    if (metric_.size() == 0) {
      placed = blends.cwiseProduct(stretches_);
    } else {
      placed.setZero();
      add_columns(metric_, blends, placed);
    }
    double* similarities = work.col(2).data();
    simd::loops().doubles.write_distances(simd::reading(landmarks_.points), placed.data(), 1,
                                          similarities);
    apply_profile(profile(), similarities, m, similarities);
    double* bands = out + starts_[kCoarse];
    write_loadings(whitening_, similarities, bands);
    left.kernel = std::max(1 - Span<double>(bands, m).vector().squaredNorm(), 0.0) *
                  std::pow(unit_[size() - 1], 2);
  }
  for (Index k = 1; k < size(); ++k) out[k] = (out[k] - centre_[k]) * unit_[k];
  return left;
}

IVBANDIT_INLINE void AdaptiveFeatures::transform(MatrixView X, MatrixOut out) const {
  out.col(0).setOnes();
  if (size() == 1) return;
  for_blocks(X.rows(), kCachedRows, [&](Index first, Index count) {
    for (Index k = 0; k < length(linear_); ++k) {
      const RobustColumn& column = columns_.dense[linear_[k]];
      for (Index i = first; i < first + count; ++i)
        out(i, 1 + k) = column.size(column.read(columns_.cell(X.row(i), column.index)));
    }
  });
  Index next = starts_[kQuadratic];
  each_product([&](Index k, Index l) { out.col(next++) = out.col(k).cwiseProduct(out.col(l)); });
  if (landmarks() > 0) landmarks_.transform(placed(X), out.rightCols(landmarks()));
  for (Index k = 1; k < centre_.size(); ++k)
    simd::loops().doubles.shift_and_scale(centre_[k], unit_[k], out.rows(), out.col(k).data());
}

IVBANDIT_INLINE Matrix AdaptiveFeatures::operator()(MatrixView X) const {
  Matrix result(X.rows(), size());
  transform(X, result);
  return result;
}

IVBANDIT_INLINE bool AdaptiveFeatures::reads(Index column) const {
  return std::any_of(linear_.begin(), linear_.end(),
                     [&](Index j) { return columns_.dense[j].index == column; });
}

IVBANDIT_INLINE bool AdaptiveFeatures::misses(MatrixView X) const {
  if (X.rows() == 0) return false;
  return kFeatureTuning.rows_a_stray * columns_.most_strays(X) > X.rows() ||
         (landmarks() > 0 &&
          mean_residual(whitened(X)) >
              kFeatureTuning.novel_multiple * usual_residual_ + kFeatureTuning.novel_share);
}

IVBANDIT_INLINE Relevance AdaptiveFeatures::relevance(MatrixView X,
                                                      const MatrixIn& coefficients) const {
  constexpr double kSizesARank = 1.7;  // The deviation of a size over that of a rank.
  const Index p = length(columns_.dense);
  if (p < 2) return {};
  Matrix slopes = zeros(X.rows(), p);
  if (landmarks() > 0) {
    // With s = sqrt(3) |z - u|, the Matern kernel has the gradient  -3 exp(-s) (z - u).
    const Matrix Z = placed(X);
    Matrix pulls = zeros(X.rows(), landmarks());
    add_product_transposed(coefficients.rightCols(landmarks()), whitening_.dense(), pulls);
    const Kernel decay = Kernel::matern(0.5, {1 / std::sqrt(3.0)});
    pulls.array() *= 3 * unit_[size() - 1] * gram_of(decay, Z, landmarks_.points).array();
    const Vector totals = product(pulls, Vector::Ones(landmarks()));
    slopes = product(pulls, landmarks_.points) - totals.asDiagonal() * Z;
    slopes = metric_.size() > 0 ? product(slopes, metric_) : slopes * stretches_.asDiagonal();
  }
  for (Index k = 0; k < length(linear_); ++k)
    slopes.col(linear_[k]) += kSizesARank * unit_[1 + k] * coefficients.col(1 + k);

  // A product's slope along one column is the other's size.
  Index next = starts_[kQuadratic];
  const auto sizes = [&](Index k) {
    const RobustColumn& column = columns_.dense[linear_[k - 1]];
    return Vector(Vector::NullaryExpr(X.rows(), [&](Index i) {
      return column.size(column.read(columns_.cell(X.row(i), column.index)));
    }));
  };

  each_product([&](Index k, Index l) {
    const Vector pull = kSizesARank * unit_[next] * coefficients.col(next);
    slopes.col(linear_[k - 1]) += pull.cwiseProduct(sizes(l));
    slopes.col(linear_[l - 1]) += pull.cwiseProduct(sizes(k));
    ++next;
  });
  Relevance result{{}, slopes.colwise().squaredNorm(), {}};
  for (const RobustColumn& column : columns_.dense) result.columns.push_back(column.index);
  if (landmarks() > 0 && p <= kFeatureTuning.most_rotated) result.products = squares_of(slopes);
  return result;
}

IVBANDIT_INLINE Matrix AdaptiveFeatures::whitened(MatrixView X) const {
  Matrix F(X.rows(), landmarks());
  landmarks_.transform(placed(X), F);
  return F;
}

IVBANDIT_INLINE double AdaptiveFeatures::mean_residual(const MatrixIn& F) {
  return std::max(1 - F.squaredNorm() / static_cast<double>(F.rows()), 0.0);
}

IVBANDIT_INLINE void AdaptiveFeatures::finish() {
  const Index products = multiplied_ * (multiplied_ + 1) / 2;
  starts_ = {0, 1, 1 + length(linear_), 1 + length(linear_) + products};
  const auto [coarse, medium] = kFeatureTuning.band_ends;
  starts_[kMedium] = starts_[kCoarse] + std::min(coarse, landmarks());
  starts_[kFine] = starts_[kCoarse] + std::min(medium, landmarks());
  starts_[kGroups] = starts_[kCoarse] + landmarks();
  linear_place_.assign(columns_.dense.size(), 0);
  for (Index k = 0; k < length(linear_); ++k) linear_place_[linear_[k]] = 1 + k;
  whitening_ = PackedRoot<double>(inverse_root(landmarks_.triangle));
}

IVBANDIT_INLINE Matrix AdaptiveFeatures::placed(MatrixView X) const {
  Matrix blends(X.rows(), length(columns_.dense));
  for_blocks(X.rows(), kCachedRows, [&](Index first, Index count) {
    for (Index j = 0; j < blends.cols(); ++j) {
      const RobustColumn& column = columns_.dense[j];
      for (Index i = first; i < first + count; ++i) {
        const double value = column.read(columns_.cell(X.row(i), column.index));
        blends(i, j) = blend(column.rank(value), column.size(value));
      }
    }
  });
  if (metric_.size() > 0) return product(blends, metric_);
  return blends * stretches_.asDiagonal();
}

IVBANDIT_INLINE void AdaptiveFeatures::set_metric(const Relevance& relevance,
                                                  const Extent& extent) {
  const Index p = length(columns_.dense);
  const double average =
      relevance.squares.sum() /
      std::max(static_cast<double>(relevance.squares.size() - length(extent.idle_columns)), 1.0);
  const bool known = average > 1 / kLargestValue && average < kLargestValue;
  Picks places;
  Vector squares = Vector::Ones(p);
  for (Index j = 0; j < p; ++j) {
    const auto& old = relevance.columns;
    const auto found = std::lower_bound(old.begin(), old.end(), columns_.dense[j].index);
    const bool read = known && found != old.end() && *found == columns_.dense[j].index;
    places.push_back(read ? found - old.begin() : Picks::kNone);
    if (read) squares[j] = relevance.squares[places.back()] / average;
  }
  const auto stretch = [](double square) {
    return std::pow(std::max(square, 0.0) + kFeatureTuning.least_relevance,
                    kFeatureTuning.relevance_power);
  };
  Vector heeded(p);
  for (Index j = 0; j < p; ++j) heeded[j] = extent.is_idle(columns_.dense[j].index) ? 0 : 1;
  if (heeded.sum() == 0) heeded.setOnes();
  stretches_ = squares.unaryExpr(stretch).cwiseProduct(heeded);
  if (!known || relevance.products.size() == 0 || p > kFeatureTuning.most_rotated) return;
  Matrix products = picked(relevance.products, places) * (kFeatureTuning.rotation / average);
  products.diagonal() = squares;
  const SymmetricEigen axes(products);
  const Vector lengths = axes.values.unaryExpr(stretch);
  const Matrix turned = heeded.asDiagonal() * axes.vectors;
  metric_ = product(turned * lengths.asDiagonal(), turned.transpose());
}

IVBANDIT_INLINE void AdaptiveFeatures::pick_polynomial_columns(const Extent& extent) {
  const Index most = extent.most;
  for (Index j = 0; j < length(columns_.dense) && extent.finest > kLevel; ++j) {
    if (stretches_[j] > 0) linear_.push_back(j);
  }
  std::stable_sort(linear_.begin(), linear_.end(),
                   [&](Index j, Index k) { return stretches_[j] > stretches_[k]; });
  const Index p = length(linear_);
  const bool multiplies =
      extent.finest > kLinear && p <= kFeatureTuning.most_multiplied && p * (p + 1) / 2 <= most;
  multiplied_ = multiplies ? p : 0;
  linear_.resize(std::min({p, kFeatureTuning.most_linear, most}));
}

IVBANDIT_INLINE void AdaptiveFeatures::place_landmarks(MatrixView sample, Index count,
                                                       const Execution& execution) {
  Matrix Z = placed(sample);
  const double spread = std::sqrt(2 * (Z.rowwise() - Z.colwise().mean()).squaredNorm() /
                                  static_cast<double>(Z.rows()));
  const double per_length = 1 / (kFeatureTuning.lengthscale * spread);
  stretches_ *= per_length;
  metric_ *= per_length;
  Z *= per_length;
  RowStore distinct(Z.cols());
  for (Index i = 0; i < Z.rows() && distinct.size() < count; ++i) distinct.intern(Vector(Z.row(i)));
  landmarks_ = choose_landmarks(landmarks_.kernel, distinct.view().matrix(),
                                {count, kFeatureTuning.least_residual}, execution);
}

IVBANDIT_INLINE void AdaptiveFeatures::standardise_on(const Matrix& raw) {
  constexpr double kRounding = 1e-12;  // A group that varies less than this is constant.
  centre_ = raw.colwise().mean();
  unit_.setOnes(size());
  for (Index k = 0; k < length(linear_); ++k) unit_[1 + k] = stretches_[linear_[k]];
  unit_.segment(1, length(linear_)) /= stretches_.maxCoeff();
  mean_squares_ = (raw.rowwise() - centre_.transpose()).colwise().squaredNorm().transpose();
  mean_squares_.array() *= unit_.array().square() / static_cast<double>(raw.rows());
  for (const auto& [group, next] :
       {std::pair(kLinear, kQuadratic), {kQuadratic, kCoarse}, {kCoarse, kGroups}}) {
    const Index count = starts_[next] - starts_[group];
    const double sum = mean_squares_.segment(starts_[group], count).sum();
    unit_.segment(starts_[group], count) *= sum > kRounding ? 1 / std::sqrt(sum) : 0;
    mean_squares_.segment(starts_[group], count) *= sum > kRounding ? 1 / sum : 0;
  }
  mean_squares_[0] = 1;
}

}  // namespace ivbandit::detail
