// The features of a model: a feature map, in groups that each have one prior variance.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "ivbandit/kernels/feature_map.hpp"

namespace ivbandit::detail {

// Immutable. Posteriors and evidence share one through a FeaturesPtr.
class Features {
 public:
  Features() = default;

  // One group, in the kernel's own units.
  explicit Features(FeatureMap map) : map_(std::move(map)), groups_{map_.size()} {}

  // In standard units, (phi - centre) unit, in which the variances of a group's features sum to 1
  // over these points.
  Features(FeatureMap map, std::vector<Index> groups, const MatrixIn& points);

  Index size() const { return map_.size(); }
  const FeatureMap& map() const { return map_; }
  const std::vector<Index>& groups() const { return groups_; }  // Their sizes.
  bool standardised() const { return unit_.size() > 0; }
  // Both are empty unless the features are standardised.
  const Vector& centre() const { return centre_; }
  const Vector& unit() const { return unit_; }
  // What a unit of the map's residual variance becomes in the features' units.
  double residual_unit() const { return standardised() ? std::pow(unit_[size() - 1], 2) : 1; }
  // The mean of the map's residuals over the points that the features were made for.
  double usual_residual() const { return usual_residual_; }

  // Equal for features that are defined alike, in whichever process. Evidence merges only then.
  std::uint64_t fingerprint() const {
    Hash hash;
    map_.add_to(hash);
    return hash.add_all(groups_).add_all(centre_).add_all(unit_).value();
  }

  // Turns rows of the map's features into these, in place.
  void standardise(MatrixOut F) const {
    for (Index j = 0; j < unit_.size(); ++j)
      simd::loops().doubles.shift_and_scale(centre_[j], unit_[j], F.rows(),
                                            F.data() + j * F.outerStride());
  }

  // X: (n, d).  out: (n, size).
  void transform(const MatrixIn& X, MatrixOut out) const;
  Matrix operator()(const MatrixIn& X) const;

 private:
  friend struct Stored<Features>;

  FeatureMap map_;
  std::vector<Index> groups_;
  Vector centre_;
  Vector unit_;
  double usual_residual_ = 0;
};

using FeaturesPtr = std::shared_ptr<const Features>;

FeaturesPtr shared(Features features);
inline Index size_of(const FeaturesPtr& features) { return features ? features->size() : 0; }
inline bool same_features(const FeaturesPtr& a, const FeaturesPtr& b) {
  return a == b || (a && b && a->fingerprint() == b->fingerprint());
}

// Centres and scales from this many rows are within a few per cent of the whole's.
inline constexpr Index kScaleRows = 1024;

// Standardised features of a kernel, in one group.
Features kernel_features(const Kernel& kernel, MatrixView points, Index rank,
                         const Execution& execution = {});

}  // namespace ivbandit::detail
