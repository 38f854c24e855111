// Features that grow with the arms that are played.
#pragma once

#include <utility>

#include "ivbandit/kernels/features.hpp"

namespace ivbandit::detail {

// [intercept, exact features] for a small polynomial kernel, else [intercept, landmark features].
// A new landmark appends a feature and changes none of the others.
class Dictionary {
 public:
  Dictionary() = default;

  // `tolerance` is the share of k(x, x) that may stay unexplained without a new landmark.
  Dictionary(const Kernel& kernel, Index columns, double intercept, Index rank, double tolerance)
      : intercept_(intercept), rank_(rank), tolerance_(tolerance) {
    const MatrixView no_rows(nullptr, 0, columns);
    if (!kernel.uses(Shape::kDelta) &&
        dimension(kernel, no_rows) <= static_cast<double>(2 * rank)) {
      exact_ = FeatureMap::exact(kernel, no_rows);
    } else {
      landmarks_ = Landmarks{kernel, Matrix(0, columns), Matrix(0, 0)};
    }
  }

  Index size() const { return 1 + (landmarks_ ? landmarks_->size() : exact_.size()); }

  // X: (n, d).  F: (n, size).  residuals: (n), what the features leave of k(x, x).
  void transform(const MatrixIn& X, MatrixOut F, VectorOut residuals) const {
    F.col(0).setConstant(intercept_);
    auto rest = F.rightCols(size() - 1);
    if (landmarks_) {
      landmarks_->transform(X, rest);
      residuals = landmarks_->residuals(X, rest);
    } else {
      exact_.transform(X, rest);
      residuals.setZero();
    }
  }

  Matrix operator()(const MatrixIn& X) const {
    Matrix F(X.rows(), size());
    Vector residuals(X.rows());
    transform(X, F, residuals);
    return F;
  }

  // Whether a point with these features is too far from all landmarks,
  bool lacks(const VectorIn& features, double residual) const {
    return residual > tolerance_ * (residual + features.tail(size() - 1).squaredNorm());
  }
  // and whether there is room for it.
  bool has_room() const { return landmarks_ && landmarks_->size() < rank_; }

  // Makes x: (1, d) a landmark. Its own new feature is sqrt(residual).
  void admit(const MatrixIn& x, const VectorIn& features, double residual) {
    auto& [kernel, points, triangle] = landmarks_.value();
    const Index r = points.rows();
    points = stacked(points, x);
    triangle.conservativeResize(r + 1, r + 1);
    triangle.col(r).setZero();
    triangle.row(r) << features.tail(r).transpose(), std::sqrt(residual);
  }

  // The feature that admit() added last, for points X whose other features are F.
  Vector newest_feature(const MatrixIn& X, const MatrixIn& F) const {
    const auto& [kernel, points, triangle] = landmarks_.value();
    const Index r = points.rows() - 1;
    Vector feature = gram_of(kernel, X, points.row(r));
    add_columns(F.rightCols(r), triangle.row(r).head(r).transpose(), feature, -1);
    return feature / triangle(r, r);
  }

  void check(const Archive& archive, Index columns) const {
    exact_.check(archive, columns);
    archive.check(!landmarks_ || landmarks_->points.cols() == columns);
  }

  void serialize(Archive& archive) {
    archive(intercept_, rank_, tolerance_, exact_, landmarks_);
    archive.check(!landmarks_ || landmarks_->triangle.rows() == landmarks_->size());
  }

 private:
  double intercept_ = 0;
  Index rank_ = 0;
  double tolerance_ = 0;
  FeatureMap exact_;
  std::optional<Landmarks> landmarks_;
};

}  // namespace ivbandit::detail
