// Features of raw columns that need no settings, for the context or for the actions:
//
//   [ 1 | sizes | products of sizes | a Matern kernel on landmarks, in bands from coarse to fine ]
//
// The kernel reads a blend of each column's rank and size, in a metric that stretches the
// directions along which the last fit was steep (Radhakrishnan, Beaglehole, Pandit and Belkin).
#pragma once

#include <array>
#include <vector>

#include "ivbandit/kernels/feature_tuning.hpp"
#include "ivbandit/kernels/landmarks.hpp"
#include "ivbandit/kernels/robust_columns.hpp"
#include "ivbandit/linalg/packed_root.hpp"
#include "ivbandit/linalg/products.hpp"

namespace ivbandit::detail {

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

  // How many features there may be.
  struct Extent {
    Index landmarks = 0;
    Index most = 0;                        // Of each kind.
    Group finest = kFine;                  // The kernel has all of its bands or none.
    std::vector<Index> idle_columns = {};  // Rising. They get no features.

    bool is_idle(Index column) const {
      return std::binary_search(idle_columns.begin(), idle_columns.end(), column);
    }
  };

  // sample: (n, d), with the candidates for landmarks first.
  AdaptiveFeatures(RobustColumns columns, MatrixView sample, const Relevance& relevance,
                   const Extent& extent, const Execution& execution);

  // So many of a sample's last rows show what is usually left out. They are seldom landmarks.
  static Index held_out(Index rows) { return std::max<Index>(rows / 4, 1); }

  Index size() const { return starts_[kGroups]; }
  Index group_of(Index feature) const {
    return std::upper_bound(starts_.begin(), starts_.end(), feature) - starts_.begin() - 1;
  }
  Index count_of(Group group) const { return starts_[group + 1] - starts_[group]; }
  // The column that a linear feature reads.
  Index column_of(Index feature) const { return columns_.dense[linear_[feature - 1]].index; }
  bool reads(Index column) const;
  Index landmarks() const { return landmarks_.size(); }
  Index most_landmarks() const { return most_landmarks_; }
  // Of one row, roughly, in multiply-adds.
  Index cost() const {
    constexpr Index kAPass = 20;
    return landmarks() > 0 ? cost_of(size(), length(columns_.dense))
                           : size() * (size() / 2 + kAPass);
  }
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
  LeftOut write(Span<double> x, double* out, Scratch& scratch) const;

  // X: (n, d).  out: (n, size()).
  void transform(MatrixView X, MatrixOut out) const;
  Matrix operator()(MatrixView X) const;

  // Whether these rows differ from the sample in ways that the features cannot follow: they lie far
  // from the landmarks, or many have a value that a column never had.
  bool misses(MatrixView X) const;

  // Of the functions with these coefficients: (n, size()), each at its row of X.
  Relevance relevance(MatrixView X, const MatrixIn& coefficients) const;

 private:
  friend struct Stored<AdaptiveFeatures>;

  static constexpr Index kCachedRows =
      32;  // Each column is read from these while they are at hand.

  const Factor& profile() const { return landmarks_.kernel.terms()[0].factors[0]; }

  Matrix whitened(MatrixView X) const;

  // What such rows leave of the kernel, which is 1 at every point.
  static double mean_residual(const MatrixIn& F);

  // Works out what follows from the saved members.
  void finish();

  // Calls visit(k, l) for the two features whose product is each quadratic one in turn.
  template <typename Visit>
  void each_product(const Visit& visit) const {
    for (Index k = 1; k <= multiplied_; ++k) {
      for (Index l = 1; l <= k; ++l) visit(k, l);
    }
  }

  static double blend(double rank, double size) {
    return (1 - kFeatureTuning.size_share) * rank + kFeatureTuning.size_share * size / 2;
  }

  // The points that the kernel reads, in length scales.
  Matrix placed(MatrixView X) const;

  // A column that the last fit did not read counts as average.
  void set_metric(const Relevance& relevance, const Extent& extent);

  // The most relevant columns come first.
  void pick_polynomial_columns(const Extent& extent);
  void place_landmarks(MatrixView sample, Index count, const Execution& execution);

  // raw: the features of the sample before this.
  void standardise_on(const Matrix& raw);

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
