#pragma once

#include "ivbandit/model/keyed_posterior.hpp"
#include "ivbandit/model/tensor_tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE LevelEffects LevelEffects::unknown(Index levels, double variance) {
  return {Vector::Zero(levels), Vector::Constant(levels, variance)};
}

IVBANDIT_INLINE Vector ArmPosterior::usual_variances() const {
  const bool wider = link() == Link::kLogit && !inputs.dose();
  return features->usual_variances() * (wider ? kTensorTuning.logit_unit : 1);
}

IVBANDIT_INLINE OwnPart ArmPosterior::prior_part(const VectorIn& psi) const {
  return {features->lowered(fitted_shared, psi),
          PackedRoot<float>(Matrix(own_variances.cwiseSqrt().asDiagonal())),
          LevelEffects::unknown(length(features->levels()), own_level_variance), noise};
}

IVBANDIT_INLINE double ArmPosterior::noise_of(const OwnPart& part) const {
  if (two_valued) return noise;
  const double strength = kTensorTuning.arm_noise_strength;
  const double least = learns_noise() ? kTensorTuning.least_noise_ratio : 1;
  return std::max((part.squares + strength * noise) / (part.residual_rows + strength),
                  least * noise);
}

}  // namespace ivbandit::detail
