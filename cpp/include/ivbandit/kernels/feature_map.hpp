// Feature maps:  phi(x) . phi(x') = k(x, x'),  exactly or at low rank, and functions built on them.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "ivbandit/kernels/exact_features.hpp"
#include "ivbandit/kernels/landmarks.hpp"

namespace ivbandit {
namespace detail {

// Landmarks are picked from this many points. More would cost time, as their square, for little.
inline Index landmark_candidates(Index rank) {
  return std::clamp<Index>(4 * rank, 1024, limits::kDenseRows);
}

// A point with a smaller share of k(x, x) left over is reproduced to rounding.
inline constexpr double kReproduced = 1e-12;

class FeatureMap {
 public:
  FeatureMap() = default;

  explicit FeatureMap(ExactExpansion expansion);

  explicit FeatureMap(Landmarks landmarks) : landmarks_(std::move(landmarks)) {}

  FeatureMap(std::vector<ExactFeatures> exact, std::optional<Landmarks> landmarks)
      : exact_(std::move(exact)), landmarks_(std::move(landmarks)) {}

  // For inputs like X. Delta factors get a feature for each category in it.
  static FeatureMap exact(const Kernel& kernel, MatrixView X) {
    check_points(kernel, X, "X");
    return FeatureMap(expand_exactly(kernel, X));
  }

  // At most `rank` features, on landmarks from X; fewer when those reproduce the kernel already.
  static FeatureMap low_rank(const Kernel& kernel, MatrixView X, Index rank,
                             const Execution& execution = {}, double tolerance = kReproduced);

  // Exact features if there are at most `exact` of them, else at most `rank` from landmarks.
  static FeatureMap within(const Kernel& kernel, MatrixView X, Index exact, Index rank,
                           const Execution& execution = {}, double tolerance = kReproduced);

  Index size() const {
    Index total = landmarks_ ? landmarks_->size() : 0;
    for (const auto& part : exact_) total += part.size();
    return total;
  }

  // Unchecked.  X: (n, d).  out: (n, size).
  void transform(const MatrixIn& X, MatrixOut out) const;
  Matrix operator()(const MatrixIn& X, const Execution& execution = {}) const;

  // What the features F of X leave of k(x, x): (n). It is 0 unless they depend on data.
  Vector residuals(const MatrixIn& X, const MatrixIn& F) const;

  // What they explain of it. Beside landmarks, exact features belong to another kernel.
  Vector explained(const MatrixIn& F) const;

  // Whether other data would have given another map.
  bool depends_on_data() const;

  const std::vector<ExactFeatures>& exact_parts() const { return exact_; }
  const std::optional<Landmarks>& landmarks() const { return landmarks_; }

  void add_to(Hash& hash) const {
    for (const auto& part : exact_) part.add_to(hash);
    if (landmarks_) landmarks_->add_to(hash);
  }

  // Makes the landmarks' features k(U, x) themselves, and returns the L that whitened them.
  Matrix take_triangle();

  // Null unless the map is one set of monomials and nothing else.
  const MonomialFeatures* plain_monomials() const {
    return exact_.size() == 1 && !depends_on_data() ? &exact_[0].monomials() : nullptr;
  }

  // Multiplies each part of the map by the factor that stands at its first feature.
  void rescale_parts(const Vector& factors);

 private:
  friend struct Stored<FeatureMap>;

  std::vector<ExactFeatures> exact_;
  std::optional<Landmarks> landmarks_;
};

// f(x) = intercept + coefficients . features(x).  By default, 0.
class KernelFunction {
 public:
  KernelFunction() = default;

  KernelFunction(FeatureMap features, Vector coefficients, double intercept = 0);

  // Unchecked.  X: (n, d).  Result: (n).
  Vector operator()(MatrixView X, const Execution& execution = {}) const;

  const FeatureMap& features() const { return features_; }
  const Vector& coefficients() const { return coefficients_; }
  double intercept() const { return intercept_; }

 private:
  friend struct Stored<KernelFunction>;

  FeatureMap features_;
  Vector coefficients_;
  double intercept_ = 0;
};

}  // namespace detail

// The number of exact features on inputs like X, or infinity. Rows matter only to delta factors.
inline double dimension(const Kernel& kernel, MatrixView X) {
  detail::check_points(kernel, X, "X");
  return detail::expand_exactly(kernel, X).dimension;
}

// The features of X under the exact or low-rank map that `basis` gives.  Result: (n, features).
RowMatrix features(const Kernel& kernel, MatrixView X, MatrixView basis,
                   std::optional<Index> rank = {}, const Execution& execution = {});

}  // namespace ivbandit
