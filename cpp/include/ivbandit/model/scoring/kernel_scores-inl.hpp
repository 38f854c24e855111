#pragma once

#include "ivbandit/linalg/products.hpp"
#include "ivbandit/model/scoring/kernel_scores.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Eigen::Map<Vector> KernelScores::variances() {
  auto result = variances_.vector(rows_);
  if (!has_variances_) {
    const Index p = design().cols();
    write_squared_lengths(design(), posterior_->root.bottomRightCorner(p, p), result);
    result += posterior_->per_residual * residuals();
    has_variances_ = true;
  }
  return result;
}

IVBANDIT_INLINE bool KernelScores::repeats(const Rounds& rounds) const {
  const Index columns = rounds.contexts.cols();
  return rounds.size == 1 && single_ && shown_.size() == columns + rounds.actions.values().size() &&
         rounds.arms == rows_ && same_bits(rounds.context(0), {shown_.data(), columns}) &&
         same_bits(rounds.actions.values(), {shown_.data() + columns, shown_.size() - columns});
}

IVBANDIT_INLINE void KernelScores::write_design(const Rounds& rounds) {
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

IVBANDIT_INLINE void KernelScores::write_scores() {
  const Posterior& posterior = *posterior_;
  const Index D = features_->size();
  design().col(0).setConstant(posterior.constant);
  scores().setConstant(posterior.constant * posterior.theta[posterior.nuisance()]);
  add_columns(design().rightCols(D), posterior.theta.tail(D), scores());
  if (lineage_ != posterior.revision.lineage) lineage_ = posterior.revision.lineage;
  updates_ = posterior.revision.updates;
  growth_ = 1;
  has_scores_ = true;
  has_variances_ = false;
}

IVBANDIT_INLINE bool KernelScores::follow(const Revision& revision) {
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

}  // namespace ivbandit::detail
