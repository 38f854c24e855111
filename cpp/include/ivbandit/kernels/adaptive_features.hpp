// Features of raw columns that need no settings, for the context or for the actions:
//
//   [ 1 | sizes | products of sizes | a Matern kernel on landmarks, in bands from coarse to fine ]
//
// The kernel reads a blend of each column's rank and size, in a metric that stretches the
// directions along which the last fit was steep (Radhakrishnan, Beaglehole, Pandit and Belkin).
#pragma once

#include <Eigen/Eigenvalues>
#include <array>
#include <utility>
#include <vector>

#include "ivbandit/data/row_store.hpp"
#include "ivbandit/kernels/landmarks.hpp"
#include "ivbandit/kernels/robust_columns.hpp"
#include "ivbandit/linalg/picks.hpp"
#include "ivbandit/linalg/rank_one.hpp"

namespace ivbandit::detail {

struct FeatureShape {
  // The kernel's input is this share of half a column's size, and the rest of its rank.
  double size_share = 0.4;
  double lengthscale = 1.4;  // Over the root mean square distance between two points.
  // A direction is stretched by (its mean squared slope / the average + least_relevance)^power.
  // The power is small because slopes are noisy, and the floor lets a direction come back.
  double least_relevance = 0.01;
  double relevance_power = 0.3;
  double rotation = 0.7;  // The share of the slopes' correlations that the metric follows.
  // Costs that grow with the square of the columns stop at these numbers of them.
  Index most_rotated = 128;
  Index most_linear = 128;
  Index most_multiplied = 8;
  double least_residual = 1e-4;              // A landmark must add this share of the kernel.
  std::array<Index, 2> band_ends = {8, 48};  // In landmarks.
};

inline constexpr FeatureShape kFeatureShape;

// The mean products of a fit's slopes along some columns.
struct Relevance {
  std::vector<Index> columns;  // Rising.
  Vector squares;
  Matrix products;  // Empty if there are too many columns.
};

class AdaptiveFeatures {
 public:
  enum Group : std::uint8_t { kLevel, kLinear, kQuadratic, kCoarse, kMedium, kFine, kGroups };

  AdaptiveFeatures() = default;

  // sample: (n, d), with the candidates for landmarks first. There will be no more than `most`
  // features of each kind.
  AdaptiveFeatures(RobustColumns columns, MatrixView sample, const Relevance& relevance,
                   Index landmarks, Index most, const Execution& execution)
      : columns_(std::move(columns)) {
    if (columns_.dense.empty()) return;
    set_metric(relevance);
    pick_polynomial_columns(most);
    most_landmarks_ = landmarks;
    place_landmarks(sample, std::min(landmarks, most), execution);
    finish();
    const Matrix raw = (*this)(sample);
    standardise_on(raw);
    usual_residual_ =
        mean_residual(raw.bottomRightCorner(held_out(sample.rows()), this->landmarks()));
  }

  // So many of a sample's last rows show what is usually left out. They are seldom landmarks.
  static Index held_out(Index rows) { return std::max<Index>(rows / 4, 1); }

  Index size() const { return starts_[kGroups]; }
  Index group_of(Index feature) const {
    return std::upper_bound(starts_.begin(), starts_.end(), feature) - starts_.begin() - 1;
  }
  Index count_of(Group group) const { return starts_[group + 1] - starts_[group]; }
  Index landmarks() const { return landmarks_.size(); }
  Index most_landmarks() const { return most_landmarks_; }
  // Of one row, roughly, in multiply-adds.
  Index cost() const { return cost_of(size(), length(columns_.dense)); }
  static Index cost_of(Index size, Index columns) {
    constexpr Index kAFeature = 100;  // An exponential, and a few passes through memory.
    constexpr Index kAColumn = 300;   // A search among its knots.
    return size * (size / 2 + columns + kAFeature) + columns * kAColumn;
  }
  const RobustColumns& columns() const { return columns_; }
  // Over the sample. Within a group they sum to 1, and within the three bands together.
  const Vector& mean_squares() const { return mean_squares_; }

  // out: (size()). Returns the variance that the features leave out: that of the kernel beyond its
  // landmarks, and that of the straight lines beyond the columns' bounds.
  struct LeftOut {
    double kernel = 0;
    double linear = 0;

    double times(const LeftOut& other) const {
      return kernel * other.kernel + linear * other.linear;
    }
  };
  LeftOut write(Span<double> x, double* out, Scratch& scratch) const {
    out[0] = 1;
    if (size() == 1) return {};
    const Index p = length(columns_.dense);
    const Index m = landmarks();
    auto work = scratch.matrix(std::max(p, m), 3);
    LeftOut left;
    auto blends = work.col(0).head(p);
    for (Index j = 0; j < p; ++j) {
      const RobustColumn& column = columns_.dense[j];
      const double value = column.read(x[column.index]);
      const double size = column.size(value);
      blends[j] = blend(column.rank(value), size);
      const Index k = linear_place_[j];
      if (k == 0) continue;
      out[k] = size;
      if (!column.covers(value))
        left.linear += std::pow(((value - column.centre) * column.per_scale - size) * unit_[k], 2);
    }
    left.linear = std::min(left.linear, kLargestValue);
    Index next = starts_[kQuadratic];
    each_product([&](Index k, Index l) { out[next++] = out[k] * out[l]; });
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
    for (Index k = 1; k < size(); ++k) out[k] = (out[k] - centre_[k]) * unit_[k];
    return left;
  }

  // X: (n, d).  out: (n, size()).
  void transform(MatrixView X, MatrixOut out) const {
    out.col(0).setOnes();
    if (size() == 1) return;
    const Matrix Z = placed(X, [&](Index j, Index i, double size) {
      if (linear_place_[j] > 0) out(i, linear_place_[j]) = size;
    });
    Index next = starts_[kQuadratic];
    each_product([&](Index k, Index l) { out.col(next++) = out.col(k).cwiseProduct(out.col(l)); });
    landmarks_.transform(Z, out.rightCols(landmarks()));
    for (Index k = 1; k < centre_.size(); ++k)
      simd::loops().doubles.shift_and_scale(centre_[k], unit_[k], out.rows(), out.col(k).data());
  }

  Matrix operator()(MatrixView X) const {
    Matrix result(X.rows(), size());
    transform(X, result);
    return result;
  }

  // Whether these rows differ from the sample in ways that the features cannot follow: they lie far
  // from the landmarks, or many have a value that a column never had.
  bool misses(MatrixView X) const {
    constexpr double kMultiple = 2;  // Less than this is within the spread between samples.
    constexpr double kShare = 0.005;
    constexpr Index kRowsAStray = 4;
    if (X.rows() == 0) return false;
    return kRowsAStray * columns_.most_strays(X) > X.rows() ||
           (size() > 1 && mean_residual(whitened(X)) > kMultiple * usual_residual_ + kShare);
  }

  // Of the functions with these coefficients: (n, size()), each at its row of X.
  Relevance relevance(MatrixView X, const MatrixIn& coefficients) const {
    constexpr double kSizesARank = 1.7;  // The deviation of a size over that of a rank.
    const Index p = length(columns_.dense);
    if (p < 2) return {};
    // With s = sqrt(3) |z - u|, the Matern kernel has the gradient  -3 exp(-s) (z - u).
    const Matrix Z = placed(X);
    Matrix pulls = zeros(X.rows(), landmarks());
    add_product_transposed(coefficients.rightCols(landmarks()), whitening_.dense(), pulls);
    const Kernel decay = Kernel::matern(0.5, {1 / std::sqrt(3.0)});
    pulls.array() *= 3 * unit_[size() - 1] * gram_of(decay, Z, landmarks_.points).array();
    const Vector totals = product(pulls, Vector::Ones(landmarks()));
    Matrix slopes = product(pulls, landmarks_.points) - totals.asDiagonal() * Z;
    slopes = metric_.size() > 0 ? product(slopes, metric_) : slopes * stretches_.asDiagonal();
    for (Index k = 0; k < length(linear_); ++k)
      slopes.col(linear_[k]) += kSizesARank * unit_[1 + k] * coefficients.col(1 + k);

    Relevance result{{}, slopes.colwise().squaredNorm(), {}};
    for (const RobustColumn& column : columns_.dense) result.columns.push_back(column.index);
    if (p <= kFeatureShape.most_rotated) result.products = squares_of(slopes);
    return result;
  }

 private:
  friend struct Stored<AdaptiveFeatures>;

  const Factor& profile() const { return landmarks_.kernel.terms()[0].factors[0]; }

  Matrix whitened(MatrixView X) const {
    Matrix F(X.rows(), landmarks());
    landmarks_.transform(placed(X), F);
    return F;
  }

  // What such rows leave of the kernel, which is 1 at every point.
  static double mean_residual(const MatrixIn& F) {
    return std::max(1 - F.squaredNorm() / static_cast<double>(F.rows()), 0.0);
  }

  // Works out what follows from the saved members.
  void finish() {
    const Index products = multiplied_ * (multiplied_ + 1) / 2;
    starts_ = {0, 1, 1 + length(linear_), 1 + length(linear_) + products};
    const auto [coarse, medium] = kFeatureShape.band_ends;
    starts_[kMedium] = starts_[kCoarse] + std::min(coarse, landmarks());
    starts_[kFine] = starts_[kCoarse] + std::min(medium, landmarks());
    starts_[kGroups] = starts_[kCoarse] + landmarks();
    linear_place_.assign(columns_.dense.size(), 0);
    for (Index k = 0; k < length(linear_); ++k) linear_place_[linear_[k]] = 1 + k;
    whitening_ = PackedRoot<double>(inverse_root(landmarks_.triangle));
  }

  // Calls visit(k, l) for the two features whose product is each quadratic one in turn.
  template <typename Visit>
  void each_product(const Visit& visit) const {
    for (Index k = 1; k <= multiplied_; ++k) {
      for (Index l = 1; l <= k; ++l) visit(k, l);
    }
  }

  static double blend(double rank, double size) {
    return (1 - kFeatureShape.size_share) * rank + kFeatureShape.size_share * size / 2;
  }

  // The points that the kernel reads, in length scales. It calls see(dense column, row, size).
  template <typename See>
  Matrix placed(MatrixView X, const See& see) const {
    constexpr Index kCachedRows = 32;  // Each column is read from these while they are at hand.
    Matrix blends(X.rows(), length(columns_.dense));
    for_blocks(X.rows(), kCachedRows, [&](Index first, Index count) {
      for (Index j = 0; j < blends.cols(); ++j) {
        const RobustColumn& column = columns_.dense[j];
        for (Index i = first; i < first + count; ++i) {
          const double value = column.read(X(i, column.index));
          const double size = column.size(value);
          see(j, i, size);
          blends(i, j) = blend(column.rank(value), size);
        }
      }
    });
    if (metric_.size() > 0) return product(blends, metric_);
    return blends * stretches_.asDiagonal();
  }
  Matrix placed(MatrixView X) const {
    return placed(X, [](Index /*column*/, Index /*row*/, double /*size*/) {});
  }

  // A column that the last fit did not read counts as average.
  void set_metric(const Relevance& relevance) {
    const Index p = length(columns_.dense);
    const double average = relevance.squares.size() > 0 ? relevance.squares.mean() : 0;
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
      return std::pow(std::max(square, 0.0) + kFeatureShape.least_relevance,
                      kFeatureShape.relevance_power);
    };
    stretches_ = squares.unaryExpr(stretch);
    if (!known || relevance.products.size() == 0 || p > kFeatureShape.most_rotated) return;
    Matrix products = picked(relevance.products, places) * (kFeatureShape.rotation / average);
    products.diagonal() = squares;
    const Eigen::SelfAdjointEigenSolver<Matrix> axes(products);
    const Vector lengths = axes.eigenvalues().unaryExpr(stretch);
    metric_ = product(axes.eigenvectors() * lengths.asDiagonal(), axes.eigenvectors().transpose());
  }

  // The most relevant columns come first.
  void pick_polynomial_columns(Index most) {
    linear_.resize(columns_.dense.size());
    std::iota(linear_.begin(), linear_.end(), Index{0});
    std::stable_sort(linear_.begin(), linear_.end(),
                     [&](Index j, Index k) { return stretches_[j] > stretches_[k]; });
    const Index p = length(linear_);
    multiplied_ = p <= kFeatureShape.most_multiplied && p * (p + 1) / 2 <= most ? p : 0;
    linear_.resize(std::min({p, kFeatureShape.most_linear, most}));
  }

  void place_landmarks(MatrixView sample, Index count, const Execution& execution) {
    Matrix Z = placed(sample);
    const double spread = std::sqrt(2 * (Z.rowwise() - Z.colwise().mean()).squaredNorm() /
                                    static_cast<double>(Z.rows()));
    const double per_length = 1 / (kFeatureShape.lengthscale * spread);
    stretches_ *= per_length;
    metric_ *= per_length;
    Z *= per_length;
    RowStore distinct(Z.cols());
    for (Index i = 0; i < Z.rows() && distinct.size() < count; ++i)
      distinct.intern(Vector(Z.row(i)));
    landmarks_ = choose_landmarks(landmarks_.kernel, distinct.view().matrix(),
                                  {count, kFeatureShape.least_residual}, execution);
  }

  // raw: the features of the sample before this.
  void standardise_on(const Matrix& raw) {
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

  RobustColumns columns_;
  Vector stretches_;           // For each dense column.
  Matrix metric_;              // Symmetric. It takes the place of the stretches unless it is empty.
  std::vector<Index> linear_;  // The places, among the dense columns, of those with a size.
  Index multiplied_ = 0;       // So many of those have products too.
  Landmarks landmarks_{Kernel::matern(1.5), {}, {}};
  Index most_landmarks_ = limits::kFeatures;  // Those that it was allowed.
  double usual_residual_ = 0;
  Vector centre_, unit_;  // A feature is (its raw value - centre) unit.
  Vector mean_squares_ = Vector::Ones(1);

  std::array<Index, kGroups + 1> starts_ = {0, 1, 1, 1, 1, 1, 1};
  std::vector<Index> linear_place_;  // The feature that holds each dense column's size, or 0.
  PackedRoot<double> whitening_;     // The inverse of the landmarks' triangle, transposed.
};

}  // namespace ivbandit::detail
