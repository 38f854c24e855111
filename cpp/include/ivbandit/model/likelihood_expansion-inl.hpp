#pragma once

#include "ivbandit/linalg/products.hpp"
#include "ivbandit/model/likelihood_expansion.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE LikelihoodExpansion::LikelihoodExpansion(const Model& model, Likelihood likelihood,
                                                         Vector start, double tolerance)
    : likelihood_(std::move(likelihood)), tolerance_(tolerance), theta_(std::move(start)) {
  const Index P = theta_.size();
  const Matrix information = model.information();
  precision_ = information.topLeftCorner(P, P);
  precision_.diagonal() += model.prior_precision();
  slope_ = information.col(P).head(P);
  loss_ = loss_at(theta_);
  const double from_nothing = loss_at(Vector::Zero(P));
  if (loss_ <= from_nothing) return;
  theta_.setZero();
  loss_ = from_nothing;
}

IVBANDIT_INLINE Expansion::Limits LikelihoodExpansion::limits() const {
  return {1, kTuning.most_passes, kTuning.longest_move};
}

IVBANDIT_INLINE void LikelihoodExpansion::plan(Model& model, bool /*has_moved*/, Steps& steps) {
  steps.then(likelihood_.features.size(), [this, &model, &steps] {
    const Vector z = likelihood_.scores(theta_);
    model.local = {theta_, likelihood_.downhill(z), zeros(theta_.size(), theta_.size())};
    likelihood_.add_curvature(z, model.local->curvature, steps.execution());
  });
}

IVBANDIT_INLINE Move LikelihoodExpansion::measure(const Model& /*model*/, ModelFit& fit) {
  constexpr double kRounding = 1e-14;  // A smaller share of the loss would not show in it.
  if (likelihood_.family.is(FamilyKind::kGaussian)) return {};
  step_ = fit.mean - theta_;
  return {fit.decrement, std::max(tolerance_, kRounding * std::abs(loss_)),
          product(likelihood_.features, step_).lpNorm<Eigen::Infinity>()};
}

IVBANDIT_INLINE std::optional<double> LikelihoodExpansion::loss(double share) const {
  return tried_loss_ = share == 0 ? loss_ : loss_at(theta_ + share * step_);
}

IVBANDIT_INLINE void LikelihoodExpansion::advance(double share) {
  theta_ += share * step_;
  loss_ = tried_loss_;
}

IVBANDIT_INLINE double LikelihoodExpansion::loss_at(const Vector& theta) const {
  const Vector pushed = product(precision_, theta);
  return likelihood_.loss(theta) + theta.dot(pushed / 2 - slope_);
}

}  // namespace ivbandit::detail
