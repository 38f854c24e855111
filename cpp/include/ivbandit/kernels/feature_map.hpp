// Feature maps:  phi(x) . phi(x') = k(x, x'),  exactly or at low rank, and functions built on them.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "ivbandit/kernels/exact_features.hpp"
#include "ivbandit/kernels/landmarks.hpp"

namespace ivbandit::detail {

class FeatureMap {
 public:
  FeatureMap() = default;

  explicit FeatureMap(ExactExpansion expansion) : exact_(std::move(expansion.parts)) {
    require(std::isfinite(expansion.dimension),
            "RBF and Matern kernels have no exact features; use a low rank");
    require(expansion.dimension <= limits::kFeatures, "the kernel has ", expansion.dimension,
            " exact features and the limit is ", limits::kFeatures,
            "; use a low rank, a lower degree or fewer columns");
  }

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
                             const Execution& execution = {}, double tolerance = 1e-12) {
    require_between<Index>(rank, 1, limits::kFeatures, "rank");
    check_points(kernel, X, "X");
    const Index candidates = std::clamp<Index>(4 * rank, 1024, limits::kDenseRows);
    const Matrix points = X.matrix()(spread_rows(X.rows(), candidates), Eigen::indexing::all);
    return FeatureMap(choose_landmarks(kernel, points, {rank, tolerance}, execution));
  }

  // Exact features if there are at most `exact` of them, else at most `rank` from landmarks.
  static FeatureMap within(const Kernel& kernel, MatrixView X, Index exact, Index rank,
                           const Execution& execution = {}, double tolerance = 1e-12) {
    ExactExpansion expansion = expand_exactly(kernel, X);
    return expansion.dimension <= static_cast<double>(std::min(exact, limits::kFeatures))
               ? FeatureMap(std::move(expansion))
               : low_rank(kernel, X, rank, execution, tolerance);
  }

  Index size() const {
    Index total = landmarks_ ? landmarks_->size() : 0;
    for (const auto& part : exact_) total += part.size();
    return total;
  }

  // Unchecked.  X: (n, d).  out: (n, size).
  void transform(const MatrixIn& X, MatrixOut out) const {
    Index first = 0;
    for (const auto& part : exact_) {
      part.transform(X, out.middleCols(first, part.size()));
      first += part.size();
    }
    if (landmarks_) landmarks_->transform(X, out.rightCols(landmarks_->size()));
  }

  Matrix operator()(const MatrixIn& X, const Execution& execution = {}) const {
    Matrix result(X.rows(), size());
    parallel_blocks(execution, X.rows(), kBlockRows, [&](Index top, Index rows) {
      transform(X.middleRows(top, rows), result.middleRows(top, rows));
    });
    return result;
  }

  // What the features F of X leave of k(x, x), where they come from landmarks: (n).
  Vector residuals(const MatrixIn& X, const MatrixIn& F) const {
    if (!landmarks_) return Vector::Zero(X.rows());
    return landmarks_->residuals(X, F.rightCols(landmarks_->size()));
  }

  // Whether other data would have given another map.
  bool depends_on_data() const {
    return landmarks_ || std::any_of(exact_.begin(), exact_.end(),
                                     [](const auto& part) { return part.has_categories(); });
  }

  const std::optional<Landmarks>& landmarks() const { return landmarks_; }

  // Makes the landmarks' features k(U, x) themselves, and returns the L that whitened them.
  Matrix take_triangle() { return landmarks_ ? std::exchange(landmarks_->triangle, {}) : Matrix(); }

  // Null unless the map is one set of monomials and nothing else.
  const MonomialFeatures* plain_monomials() const {
    return exact_.size() == 1 && !depends_on_data() ? &exact_[0].monomials() : nullptr;
  }

  // Multiplies each part of the map by the factor that stands at its first feature.
  void rescale_parts(const Vector& factors) {
    Index first = 0;
    for (auto& part : exact_) {
      part.rescale(factors[first]);
      first += part.size();
    }
    if (!landmarks_) return;
    landmarks_->kernel = (factors[first] * factors[first]) * landmarks_->kernel;
    landmarks_->triangle *= factors[first];
  }

  // For a loaded map: that it can read points with this many columns.
  void check(const Archive& archive, Index columns) const {
    for (const auto& part : exact_) part.check(archive, columns);
    archive.check(!landmarks_ || landmarks_->points.cols() == columns);
  }

  void serialize(Archive& archive) { archive(exact_, landmarks_); }

 private:
  std::vector<ExactFeatures> exact_;
  std::optional<Landmarks> landmarks_;
};

// f(x) = intercept + coefficients . features(x).  By default, 0.
class KernelFunction {
 public:
  KernelFunction() = default;

  KernelFunction(FeatureMap features, Vector coefficients, double intercept = 0)
      : features_(std::move(features)),
        coefficients_(std::move(coefficients)),
        intercept_(intercept) {
    // beta . L^-1 k = (L^-T beta) . k, so a prediction needs no triangular solve.
    const Matrix L = features_.take_triangle();
    solve_lower_transposed(L, coefficients_.tail(L.rows()));
  }

  // Unchecked.  X: (n, d).  out: (n).
  void evaluate(const MatrixIn& X, VectorOut out, Scratch& scratch) const {
    for_blocks(X.rows(), kBlockRows, [&](Index top, Index rows) {
      auto block = scratch.matrix(rows, coefficients_.size());
      features_.transform(X.middleRows(top, rows), block);
      out.segment(top, rows).setConstant(intercept_);
      add_columns(block, coefficients_, out.segment(top, rows));
    });
  }

  Vector operator()(MatrixView X, const Execution& execution = {}) const {
    Vector result(X.rows());
    parallel_blocks(execution, X.rows(), 4 * kBlockRows, [&](Index top, Index rows) {
      Scratch scratch;
      evaluate(Matrix(X.middle_rows(top, rows).matrix()), result.segment(top, rows), scratch);
    });
    return result;
  }

  const FeatureMap& features() const { return features_; }
  const Vector& coefficients() const { return coefficients_; }
  double intercept() const { return intercept_; }

  void serialize(Archive& archive) {
    archive(features_, coefficients_, intercept_);
    archive.check(coefficients_.size() == features_.size());
  }

 private:
  FeatureMap features_;
  Vector coefficients_;
  double intercept_ = 0;
};

}  // namespace ivbandit::detail
