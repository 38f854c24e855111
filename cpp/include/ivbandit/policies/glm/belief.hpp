// A Gaussian belief N(theta, A) about coefficients, with rank-one updates.
#pragma once

#include <utility>
#include <vector>

#include "ivbandit/base/archive.hpp"
#include "ivbandit/linalg/cholesky.hpp"

namespace ivbandit::detail {

// A reward at phi, with weight w, moves the belief by   u = A phi,   h = phi . u:
//
//   theta += e u,      A -= w / (1 + w h) u u'
//
// It also watches the arms last on offer, and keeps their scores and variances current. While those
// arms stay the same, a bandit soon plays only a few. For these it keeps [u; Phi u] up to date,
// which costs far less than a pass over A, and brings A along only when another arm is played.
class Belief {
 public:
  Belief() = default;
  Belief(Vector theta, Matrix covariance)
      : theta_(std::move(theta)), covariance_(std::move(covariance)) {}

  Index size() const { return theta_.size(); }
  const Vector& theta() const { return theta_; }

  // features: (N, p).  unexplained: (N), variance that the features do not carry.
  void watch(const MatrixIn& features, const VectorIn& unexplained) {
    catch_up();
    favourites_.clear();
    features_ = features;
    scores_.setZero(features.rows());
    add_columns(features, theta_, scores_);
    auto products = scratch_.matrix(features.rows(), size());
    products.setZero();
    add_product(features, covariance_, products);
    variances_ = unexplained;
    for (Index j = 0; j < size(); ++j) variances_ += products.col(j).cwiseProduct(features.col(j));
  }

  const Matrix& features() const { return features_; }
  const Vector& scores() const { return scores_; }
  const Vector& variances() const { return variances_; }

  // out = A, without changing how later updates round.
  void write_covariance(MatrixOut out, Scratch& scratch) const {
    out = covariance_;
    apply_owed(out, scratch);
  }

  // Begins an update at a watched arm, or at any features if `arm` is -1. Returns h.
  double aim(Index arm, const VectorIn& phi) {
    const auto known = std::find_if(favourites_.begin(), favourites_.end(),
                                    [&](const Favourite& f) { return f.arm == arm; });
    aimed_ = known - favourites_.begin();
    if (arm < 0 || known == favourites_.end()) {
      catch_up();
      if (arm < 0) favourites_.clear();
      aimed_ = length(favourites_) < kFavourites ? length(favourites_) : stalest();
      if (aimed_ == length(favourites_)) favourites_.emplace_back();
      favourites_[aimed_] = {arm, 0, 0};
      if (columns_.rows() != size() + scores_.size())
        columns_.setZero(size() + scores_.size(), kFavourites);
      auto column = columns_.col(aimed_);
      column.setZero();
      add_columns(covariance_, phi, column.head(size()));
      if (scores_.size() > 0)
        add_columns(features_, column.head(size()), column.tail(scores_.size()));
    }
    aimed_variance_ = std::max(columns_.col(aimed_).head(size()).dot(phi), 0.0);
    return aimed_variance_;
  }

  // Ends it.
  void update(double step, double weight) {
    const Index p = size();
    const double shrink = weight / (1 + weight * aimed_variance_);
    auto column = columns_.col(aimed_);
    const auto h = column.tail(scores_.size());
    theta_ += step * column.head(p);
    scores_ += step * h;
    variances_ = (variances_ - shrink * h.cwiseAbs2()).cwiseMax(0);
    for (Index k = 0; k < length(favourites_); ++k) {
      if (k != aimed_) columns_.col(k) -= (shrink * h[favourites_[k].arm]) * column;
    }
    Favourite& favourite = favourites_[aimed_];
    if (favourite.arm < 0) {
      add_outer(column.head(p), column.head(p), covariance_, -shrink);
      favourites_.clear();
      return;
    }
    column /= 1 + weight * aimed_variance_;
    favourite.owed += weight;
    favourite.last_used = ++updates_;
  }

  // Appends a coefficient N(0, variance), and its feature on the watched arms.
  void grow(double variance, const Vector& feature) {
    catch_up();
    favourites_.clear();
    const Index p = size();
    theta_.conservativeResizeLike(Vector::Zero(p + 1));
    covariance_.conservativeResizeLike(Matrix::Zero(p + 1, p + 1));
    covariance_(p, p) = variance;
    if (scores_.size() > 0) features_ = side_by_side(features_, feature);
  }

  void serialize(Archive& archive) {
    archive(theta_, covariance_, features_, scores_, variances_, favourites_, columns_);
    archive.counts(updates_);
    const Index arms = scores_.size();
    archive.check_shape(covariance_, size(), size());
    archive.check(variances_.size() == arms && features_.rows() == arms &&
                  (arms == 0 || features_.cols() == size()));
    archive.check(length(favourites_) <= kFavourites &&
                  (columns_.rows() == 0 || columns_.cols() == kFavourites));
    for (const Favourite& favourite : favourites_)
      archive.check(favourite.arm >= 0 && favourite.arm < arms && columns_.rows() == size() + arms);
  }

 private:
  static constexpr Index kFavourites = 16;

  struct Favourite {
    Index arm = -1;
    double owed = 0;  // Weight that A has not seen yet. The order of such updates does not matter.
    Index last_used = 0;

    void serialize(Archive& archive) { archive(arm, owed, last_used); }
  };

  Index stalest() const {
    return std::min_element(
               favourites_.begin(), favourites_.end(),
               [](const auto& a, const auto& b) { return a.last_used < b.last_used; }) -
           favourites_.begin();
  }

  void catch_up() {
    apply_owed(covariance_, scratch_);
    for (Favourite& favourite : favourites_) favourite.owed = 0;
  }

  void apply_owed(MatrixOut A, Scratch& scratch) const {
    for (const Favourite& favourite : favourites_) {
      if (favourite.owed == 0) continue;
      auto both = scratch.matrix(size(), 2);
      both.col(0) = features_.row(favourite.arm);
      both.col(1).setZero();
      add_columns(A, both.col(0), both.col(1));
      const double h = std::max(both.col(0).dot(both.col(1)), 0.0);
      add_outer(both.col(1), both.col(1), A, -favourite.owed / (1 + favourite.owed * h));
    }
  }

  Vector theta_;
  Matrix covariance_;
  Matrix features_;
  Vector scores_;
  Vector variances_;
  std::vector<Favourite> favourites_;
  Matrix columns_;  // [u; Phi u] of each favourite.
  Index updates_ = 0;
  Index aimed_ = 0;
  double aimed_variance_ = 0;
  Scratch scratch_;
};

}  // namespace ivbandit::detail
