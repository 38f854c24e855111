// The features, scores and variances of every arm in a block of rounds.
#pragma once

#include "ivbandit/data/row_store.hpp"
#include "ivbandit/regression/posterior.hpp"

namespace ivbandit::detail {

// It holds working memory only. Rows run through the arms of each round in turn, and scores are in
// the posterior's unit, without its offset.
//
// Many bandits offer the same arms again and again. Then their features are kept, and their scores
// follow a rank-one update in O(K p) where fresh ones would take O(K p^2).
class ArmScores {
 public:
  // The posterior must not be empty, and must outlive the use of what is read.
  void read(const Posterior& posterior, const Rounds& rounds) {
    posterior_ = &posterior;
    if (features_ != posterior.features || !repeats(rounds)) write_design(rounds);
    if (!follow(posterior.revision)) write_scores();
  }

  // [constant, features]: (n K, 1 + D).
  Scratch::Block design() { return design_.matrix(rows_, 1 + features_->size()); }
  Eigen::Map<Vector> scores() { return scores_.vector(rows_); }

  // Of the scores, in units of the posterior's error scale.
  Eigen::Map<Vector> variances() {
    auto result = variances_.vector(rows_);
    if (!has_variances_) {
      const Index p = design().cols();
      write_squared_lengths(design(), posterior_->root.bottomRightCorner(p, p), result);
      result += posterior_->per_residual * residuals();
      has_variances_ = true;
    }
    return result;
  }

  // What the features leave out of the kernel, and by how much that exceeds what they explain.
  Eigen::Map<Vector> residuals() { return residuals_.vector(rows_); }
  Eigen::Map<Vector> novelties() { return novelties_.vector(rows_); }

 private:
  bool repeats(const Rounds& rounds) const {
    const Index columns = rounds.contexts.cols();
    return rounds.size == 1 && single_ &&
           shown_.size() == columns + rounds.actions.values().size() && rounds.arms == rows_ &&
           same_bits(rounds.context(0), {shown_.data(), columns}) &&
           same_bits(rounds.actions.values(), {shown_.data() + columns, shown_.size() - columns});
  }

  void write_design(const Rounds& rounds) {
    if (features_ != posterior_->features) features_ = posterior_->features;
    rows_ = rounds.size * rounds.arms;
    has_scores_ = false;
    shown_.clear();
    auto X = inputs_.matrix(rows_, Layout::of(rounds).inputs());
    write_inputs(rounds, X);
    MatrixOut F = design().rightCols(features_->size());
    const FeatureMap& map = features_->map();
    map.transform(X, F);
    residuals().setZero();
    novelties().setZero();
    if (map.depends_on_data() && posterior_->has_errors()) {
      residuals() = map.residuals(X, F);
      novelties() = (residuals() - map.explained(F)).cwiseMax(0);
    }
    features_->standardise(F);
    single_ = rounds.size == 1;
    if (single_) shown_.append(rounds.context(0), rounds.actions.values());
  }

  void write_scores() {
    const Posterior& posterior = *posterior_;
    const Index D = features_->size();
    design().col(0).setConstant(posterior.constant);
    scores().setConstant(posterior.constant * posterior.mean[posterior.nuisance()]);
    add_columns(design().rightCols(D), posterior.mean.tail(D), scores());
    if (lineage_ != posterior.revision.lineage) lineage_ = posterior.revision.lineage;
    updates_ = posterior.revision.updates;
    growth_ = 1;
    has_scores_ = true;
    has_variances_ = false;
  }

  // Brings the scores up to date, if they are at most one update behind.
  bool follow(const Revision& revision) {
    constexpr double kMostCancellation = 1e4;  // A variance loses at most four digits.
    if (!has_scores_ || lineage_ != revision.lineage) return false;
    if (revision.updates == updates_) return true;
    growth_ *= revision.growth;
    if (revision.updates != updates_ + 1 || !(growth_ < kMostCancellation)) return false;
    auto h = covariances_.vector(rows_);
    h.setZero();
    add_columns(design(), revision.u.tail(design().cols()), h);
    scores() += revision.step * h;
    if (has_variances_) variances() = (variances() - revision.shrink * h.cwiseAbs2()).cwiseMax(0);
    ++updates_;
    return true;
  }

  const Posterior* posterior_ = nullptr;
  Index rows_ = 0;
  Scratch inputs_, design_, residuals_, novelties_, scores_, variances_, covariances_;

  // What the design and the scores are of.
  FeaturesPtr features_;
  bool single_ = false;
  Tape shown_;  // The context and the actions of a single round. Numbered arms have none.
  std::shared_ptr<const char> lineage_;
  Index updates_ = 0;
  double growth_ = 1;
  bool has_scores_ = false;
  bool has_variances_ = false;
};

}  // namespace ivbandit::detail
