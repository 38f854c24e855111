// A kernel exponential-family model that takes one reward at a time.
#pragma once

#include <optional>
#include <utility>

#include "ivbandit/policies/glm/belief.hpp"
#include "ivbandit/policies/glm/dictionary.hpp"
#include "ivbandit/policies/glm/tallied_rows.hpp"
#include "ivbandit/regression/confidence.hpp"
#include "ivbandit/regression/likelihood.hpp"
#include "ivbandit/regression/likelihood_tuning.hpp"

namespace ivbandit::detail {

struct OnlineSettings {
  std::optional<Kernel> kernel;  // Empty: an RBF kernel with length scales from the data.
  Family family;
  std::optional<double> ridge;  // Empty: from the data, which sets the kernel's amplitude.
  double intercept = 0;
  double offset = 0;
  bool own_units =
      false;            // Measure rewards from their running mean and, if Gaussian, in deviations.
  bool frozen = false;  // Change only at converged fits, as a certificate needs.
  Index rank = 512;
};

// The rewards so far, by Welford's rule.
struct RewardSummary {
  double count = 0;
  double mean = 0;
  double squares = 0;

  void add(double reward) {
    const double gap = reward - mean;
    mean += gap / ++count;
    squares += gap * (reward - mean);
  }
  // Until two rewards differ, any positive number will do.
  double deviation() const {
    return squares > 0 ? std::sqrt(squares / (count - 1)) : std::max(std::abs(mean), 1.0);
  }
};

// Rewards make rank-one updates, which are exact for Gaussian ones. A Newton refit follows when the
// log determinant has grown by log 2, the rewards have doubled, or a score has jumped. Rows beyond
// TalliedRows::kCap are folded into the prior, so that the cost of a round stops growing.
class OnlineGLM {
 public:
  explicit OnlineGLM(OnlineSettings settings)
      : settings_(std::move(settings)), ridge_(settings_.ridge.value_or(1)) {}

  bool started() const { return belief_.size() > 0; }

  // X: points like those to come, with the context in its first columns.
  void start(const MatrixIn& X, Index context_columns) {
    rows_ = TalliedRows(X.cols());
    if (!settings_.kernel) {
      default_kernel_.polynomial_parts = false;
      default_kernel_.rescale(X, context_columns);
    }
    dictionary_ = new_dictionary(default_kernel_, X.cols());
    belief_ =
        Belief(Vector::Zero(dictionary_.size()), prior_precision().cwiseInverse().asDiagonal());
  }

  // Makes scores() and variances() those of the arms X: (N, d). Free if they are the same as
  // before.
  void watch(const MatrixIn& X) {
    if (watched_.rows() == X.rows() && watched_ == X) return;
    watched_ = X;
    auto F = features_.matrix(X.rows(), dictionary_.size());
    residuals_.resize(X.rows());
    dictionary_.transform(X, F, residuals_);
    auto unexplained = vector_.vector(X.rows());
    unexplained = residuals_ / ridge_;
    belief_.watch(F, unexplained);
  }

  const Belief& belief() const { return belief_; }
  const Dictionary& dictionary() const { return dictionary_; }
  const Vector& residuals() const { return residuals_; }
  const TalliedRows& rows() const { return rows_; }
  const OnlineSettings& settings() const { return settings_; }
  double ridge() const { return ridge_; }
  Index refits() const { return refits_; }
  // False once a played arm has been left out of the features, or out of the refits, or a refit
  // has not converged.
  bool exact() const { return exact_; }

  // A score is offset() + theta . phi, and its standard error is unit() times the belief's.
  double offset() const { return settings_.offset + origin_; }
  double unit() const {
    return settings_.own_units && settings_.family.is(FamilyKind::kGaussian) ? rewards_.deviation()
                                                                             : 1;
  }

  // x: the point played.  arm: where it may stand among the watched arms.
  void add(Span<double> x, Index arm, double reward) {
    if (rows_.size() == TalliedRows::kCap) fold_old_rows();
    record(x, reward);
    if (arm >= watched_.rows() || watched_.row(arm) != x.vector().transpose()) arm = -1;

    auto phi = features_of(Eigen::Map<const Matrix>(x.begin(), 1, x.size()), arm);
    const double variance = belief_.aim(arm, phi);
    const double before = offset() + belief_.theta().dot(phi);
    const Family& family = settings_.family;
    double weight = family.weight(before, 1, reward);
    double step = family.residual(before, 1, reward) / (1 + weight * variance);
    const bool gaussian = family.is(FamilyKind::kGaussian);
    if (!gaussian && std::abs(step * variance) > 0.5) {
      // One Newton step could overshoot by far, so go to the mode along this direction.
      const double after = mode_along(before, variance, reward);
      step = (after - before) / variance;
      weight = family.weight(after, 1, reward);
      gain_ = kInfinity;
    }
    const double share = settings_.frozen ? 0 : 1;  // Even an update of nothing must be ended.
    belief_.update(share * step, share * weight);
    gain_ += std::log1p(weight * variance);

    // Waiting for a share of the rows bounds the cost of refits per round.
    const bool affordable = 16 * (rewards_.count - refit_at_) >= static_cast<double>(rows_.size());
    const bool drifted = (!gaussian || settings_.frozen) && gain_ > std::log(2.0) && affordable;
    if (drifted || rewards_.count >= 2 * refit_at_) refit();
  }

  // Adds rows without updating anything, for a refit to take in at once.
  void add_quietly(Span<double> x, double reward) {
    if (rows_.size() == TalliedRows::kCap) {
      refit();
      fold_old_rows();
    }
    record(x, reward);
    features_of(Eigen::Map<const Matrix>(x.begin(), 1, x.size()), -1);
  }

  void refit(const Execution& execution = {}) {
    Likelihood likelihood = this->likelihood(rows_.size());
    const double tolerance = settings_.frozen ? 1e-12 : 1e-3;
    Mode mode = maximise_likelihood(likelihood, belief_.theta(), tolerance, execution);
    exact_ = exact_ && mode.converged;
    Matrix covariance = times_own_transpose(inverse_root(mode.root));
    if (!settings_.ridge && dictionary_.size() > 1) {
      // One of MacKay's steps for the amplitude. It takes effect at the next refit.
      const Index p = dictionary_.size() - 1;
      // The prior leans high, since an amplitude that is too low is never corrected.
      Variance amplitude{1, 2.5, 1};
      amplitude.update(mode.theta.tail(p).squaredNorm() / (unit() * unit()),
                       static_cast<double>(p) - next_ridge_ * covariance.diagonal().tail(p).sum());
      ridge_ = std::exchange(next_ridge_, 1 / amplitude.value);
    }
    adopt(Belief(std::move(mode.theta), std::move(covariance)));
    refit_at_ = rewards_.count;
    gain_ = 0;
    ++refits_;
  }

  // Chooses the default kernel's length scales anew, for as long as every row is still kept.
  void retune(const Execution& execution) {
    if (settings_.kernel || folded_.size() > 0 || rows_.size() == 0) return;
    OnlineGLM next = *this;
    const Matrix X = rows_.points().matrix();
    next.default_kernel_.rescale(watched_.rows() > 0 ? stacked(X, watched_) : X,
                                 default_kernel_.first_block);
    const Vector scores = product(dictionary_(X), belief_.theta()).array() + offset();
    if (rows_.size() >= 8) {
      tune_by_laplace(next.default_kernel_, settings_.family, X, scores, rows_.counts().vector(),
                      rows_.sums().vector(), unit(), execution);
    }
    next.dictionary_ = new_dictionary(next.default_kernel_, X.cols());
    next.belief_ = Belief(Vector::Zero(1), Matrix::Ones(1, 1));
    next.watched_.resize(0, 0);
    for (Index i = X.rows() - 1; i >= 0; --i) {
      execution.checkpoint();
      next.features_of(X.row(i), -1);
    }
    next.refit(execution);
    if (watched_.rows() > 0) next.watch(watched_);
    *this = std::move(next);
  }

  void serialize(Archive& archive, Index columns) {
    archive(ridge_, next_ridge_, default_kernel_, dictionary_, belief_, rows_, folded_,
            folded_pull_, rewards_.count, rewards_.mean, rewards_.squares, origin_, refit_at_,
            gain_, exact_, watched_, residuals_);
    archive.counts(refits_);
    archive.check(started() == (columns > 0) && (started() || rows_.size() == 0));
    if (!started()) return;
    dictionary_.check(archive, columns);
    archive.check(belief_.size() == dictionary_.size() && rows_.points().cols() == columns &&
                  default_kernel_.fits(columns));
    archive.check(folded_.rows() <= belief_.size());
    archive.check_shape(folded_, folded_pull_.size(), folded_pull_.size());
    archive.check(residuals_.size() == watched_.rows() &&
                  belief_.scores().size() == watched_.rows() &&
                  (watched_.rows() == 0 || watched_.cols() == columns));
  }

 private:
  void record(Span<double> x, double reward) {
    rows_.add(x, 1, reward);
    rewards_.add(reward);
    if (settings_.own_units && rewards_.count == 1)
      origin_ = settings_.family.score(reward) - settings_.offset;
  }

  Dictionary new_dictionary(const DefaultKernel& default_kernel, Index columns) const {
    // Too long a length scale rules out arms that were never tried, and no reward then corrects it.
    // Too short a one only costs some exploration. So the kernel errs on the short side.
    return {settings_.kernel ? *settings_.kernel : default_kernel.rbf(0.5), columns,
            settings_.intercept, settings_.rank, settings_.frozen ? 1e-11 : 1e-4};
  }

  // The intercept's penalty does not follow a ridge that is learnt.
  Vector prior_precision() const {
    Vector precision = Vector::Constant(dictionary_.size(), settings_.ridge.value_or(next_ridge_));
    precision[0] = settings_.ridge.value_or(1);
    return precision;
  }

  // The features of a played point: (1, d). It first becomes a landmark if it should.
  Eigen::Map<Vector> features_of(const MatrixIn& x, Index arm) {
    const Index p = dictionary_.size();
    auto phi = vector_.vector(p + 1);
    double residual = 0;
    if (arm >= 0) {
      phi.head(p) = belief_.features().row(arm);
      residual = residuals_[arm];
    } else {
      dictionary_.transform(x, Eigen::Map<Matrix>(phi.data(), 1, p),
                            Eigen::Map<Vector>(&residual, 1));
    }
    const bool lacking = dictionary_.lacks(phi.head(p), residual);
    exact_ = exact_ && (!lacking || dictionary_.has_room());
    if (!lacking || !dictionary_.has_room()) return {phi.data(), p};
    dictionary_.admit(x, phi.head(p), residual);
    phi[p] = std::sqrt(residual);
    Vector feature;
    if (watched_.rows() > 0) {
      feature = dictionary_.newest_feature(watched_, belief_.features());
      residuals_ = (residuals_ - feature.cwiseAbs2()).cwiseMax(0);
    }
    belief_.grow(1 / ridge_, feature);
    return phi;
  }

  // The z that minimises  (z - before)^2 / (2 variance) + loss(z),  by Newton steps of at most 1.
  double mode_along(double before, double variance, double reward) const {
    double z = before;
    for (int iteration = 0; iteration < 1000; ++iteration) {
      const double move = (settings_.family.residual(z, 1, reward) - (z - before) / variance) /
                          (settings_.family.weight(z, 1, reward) + 1 / variance);
      z += std::clamp(move, -1.0, 1.0);
      if (std::abs(move) < 1e-6) break;
    }
    return z;
  }

  // Of the first `count` rows, with the prior and all that has been folded into it.
  Likelihood likelihood(Index count) const {
    const Index p = dictionary_.size();
    Likelihood result{settings_.family,
                      dictionary_(Matrix(rows_.points().middle_rows(0, count).matrix())),
                      rows_.counts().segment(0, count).vector(),
                      rows_.sums().segment(0, count).vector(),
                      prior_precision().asDiagonal(),
                      Vector::Zero(p),
                      offset()};
    if (settings_.own_units && settings_.intercept > 0) {
      result.pull[0] = result.precision(0, 0) * (settings_.family.score(rewards_.mean) - offset()) /
                       settings_.intercept;
    }
    result.precision.topLeftCorner(folded_.rows(), folded_.rows()) += folded_;
    result.pull.head(folded_.rows()) += folded_pull_;
    return result;
  }

  // Replaces the older half of the rows by the quadratic that matches their loss at theta.
  void fold_old_rows() {
    const Index p = dictionary_.size();
    const Index count = rows_.size() / 2;
    Likelihood old = likelihood(count);
    old.precision.setZero();
    const Vector z = old.scores(belief_.theta());
    Matrix curvature = old.curvature(old.by_row(z, &Family::weight));
    mirror_lower(curvature);
    folded_.conservativeResizeLike(Matrix::Zero(p, p));
    folded_pull_.conservativeResizeLike(Vector::Zero(p));
    folded_ += curvature;
    folded_pull_ += product(curvature, belief_.theta()) +
                    inner_products(old.features, old.by_row(z, &Family::residual));
    rows_.drop_first(count);
    exact_ = false;
  }

  void adopt(Belief belief) {
    if (watched_.rows() > 0) belief.watch(belief_.features(), residuals_ / ridge_);
    belief_ = std::move(belief);
  }

  OnlineSettings settings_;
  double ridge_;
  double next_ridge_ = 1;
  DefaultKernel default_kernel_;
  Dictionary dictionary_;
  Belief belief_;
  TalliedRows rows_;
  Matrix folded_;
  Vector folded_pull_;
  RewardSummary rewards_;
  double origin_ = 0;  // The first reward's score, where rewards are in their own units.
  double refit_at_ = 0;
  double gain_ = 0;  // In log det V, since the last refit.
  Index refits_ = 0;
  bool exact_ = true;
  Matrix watched_;
  Vector residuals_;
  Scratch features_, vector_;
};

}  // namespace ivbandit::detail
