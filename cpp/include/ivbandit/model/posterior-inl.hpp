#pragma once

#include "ivbandit/linalg/rank_one.hpp"
#include "ivbandit/model/posterior.hpp"
#include "ivbandit/model/tensor_tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void Posterior::adopt(const Model& model, ModelFit& fit) {
  theta = fit.mean;
  trust = model.trust;
  if (tensor) {
    keyed.given = theta;
    covariance = std::move(fit.covariance);
    // Items learn their own parts one by one, as numbered arms do. What they share counts by its
    // share of all that is learnt.
    const bool has_items = !keyed.own_parts.empty() && is_named(keyed.own_parts.begin()->first);
    const auto arms = static_cast<double>(length(model.keyed));
    double total = fit.degrees_of_freedom.sum();
    if (!tensor->reads_actions()) {
      total /= arms;
    } else if (has_items) {
      const double own = fit.degrees_of_freedom.head(TensorBlocks::kKinds).sum() +
                         fit.degrees_of_freedom[TensorBlocks::kOwnLevels];
      const double shared = fit.degrees_of_freedom
                                .segment(TensorBlocks::shared(0, 0) + 1,
                                         TensorBlocks::kOwnLevels - TensorBlocks::kKinds - 1)
                                .sum();
      total = own / arms + shared * shared / std::max(shared + own, 1.0);
    }
    degrees_of_freedom = std::max(total, 1.0);
    return;
  }
  root = std::move(fit.root);
  prior_variances = model.prior_precision().tail(features->size()).cwiseInverse();
  per_residual = model.blocks.back().variance.value * features->residual_unit();
  degrees_of_freedom = fit.degrees_of_freedom.tail(length(features->groups())).sum();
}

IVBANDIT_INLINE Posterior Posterior::without_nuisance() const {
  const Index p = theta.size() - nuisance();
  Posterior result = *this;
  result.theta = theta.tail(p);
  result.root = root.bottomRightCorner(p, p);
  result.nuisance_features = {};
  result.nuisance_centre = Vector();
  return result;
}

IVBANDIT_INLINE void Posterior::observe(const VectorIn& loadings, double step, double weight,
                                        Scratch& scratch) {
  revision.u.resize(theta.size());
  observe_in_root(loadings.data(), weight, root, revision.u.data(), scratch);
  theta += step * revision.u;
  ++revision.updates;
  revision.step = step;
  revision.growth = 1 + weight * loadings.squaredNorm();
  revision.shrink = weight / revision.growth;
}

IVBANDIT_INLINE void Posterior::extend(FeaturesPtr wider) {
  const Index p = theta.size();
  features = std::move(wider);
  theta.conservativeResizeLike(Vector::Zero(p + 1));
  root.conservativeResizeLike(zeros(p + 1, p + 1));
  root(p, p) = std::sqrt(per_residual);
  prior_variances.conservativeResizeLike(Vector::Constant(features->size(), per_residual));
  revision = {};
}

IVBANDIT_INLINE Vector Posterior::usual_variances() const {
  const bool wider = link() == Link::kLogit && !inputs.dose();
  return tensor->usual_variances() * (wider ? kTensorTuning.logit_unit : 1);
}

IVBANDIT_INLINE OwnPart Posterior::prior_part(const VectorIn& psi) const {
  return {tensor->lowered(keyed.given, psi),
          PackedRoot<float>(Matrix(keyed.own_variances.cwiseSqrt().asDiagonal())),
          {},
          noise};
}

IVBANDIT_INLINE double Posterior::noise_of(const OwnPart& part) const {
  if (two_valued) return noise;
  const double strength = kTensorTuning.arm_noise_strength;
  const double least = learns_noise() ? kTensorTuning.least_noise_ratio : 1;
  return std::max((part.squares + strength * noise) / (part.residual_rows + strength),
                  least * noise);
}

}  // namespace ivbandit::detail
