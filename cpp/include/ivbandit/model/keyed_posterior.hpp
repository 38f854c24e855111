// What the arm model believes. arm_features.hpp has the model, and arm_fit.hpp its exact posterior.
#pragma once

#include <map>
#include <set>

#include "ivbandit/data/reward_rows.hpp"
#include "ivbandit/model/response.hpp"
#include "ivbandit/model/tensor_features.hpp"
#include "ivbandit/model/trust.hpp"

namespace ivbandit::detail {

// An effect for each level, added to the score when its column is set. They count as independent.
struct LevelEffects {
  Vector means;
  Vector variances;

  static LevelEffects unknown(Index levels, double variance);
};

// An arm's v_a and its effects of the levels, given that theta is what the last fit found.
struct OwnPart {
  Vector mean;
  // With covariance = root root'. Every round reads that of every arm, so it has single precision.
  PackedRoot<float> root;
  LevelEffects levels;
  double noise = 1;  // The variance that the fit took the arm's rewards to have,
  // and what its residuals say of that: a sum of squares and its degrees of freedom.
  double squares = 0;
  double residual_rows = 0;
};

// Scores and variances are in the response's own unit.
struct ArmPosterior : Response {
  TensorFeaturesPtr features;  // Null while nothing is known. A score is then 0, give or take 1.
  InputLayout inputs;

  // theta: at the last fit, now, and its covariance. Between fits it follows the rewards only where
  // arms have features, since each numbered arm can follow them by its own part.
  Vector fitted_shared, shared;
  Matrix covariance;
  LevelEffects levels;

  // Arms have parts of their own if they are numbered or are seen to recur, up to this many.
  Index most_own_parts = 0;
  std::map<ArmKey, OwnPart> own_parts;
  Vector own_variances;           // The prior's, of w_a,
  double own_level_variance = 0;  // and of an arm's own effect of a level.

  // The prior variances that go with what the features of the context, and of the action, leave
  // out.
  AdaptiveFeatures::LeftOut per_context_left_out, per_action_left_out;

  double noise = 1;   // The variance of a reward, pooled over the arms, and over 1 / its weight.
  RewardRange range;  // Of the rewards so far.
  bool two_valued = false;        // Whether rewards have taken just two values, as clicks do.
  double degrees_of_freedom = 1;  // For each arm, on average.
  double rewards = 0;
  std::optional<Trust> trust;  // In a log that live rewards can overrule.

  Response& response() { return *this; }
  bool empty() const { return features == nullptr; }

  const OwnPart* own_part(ArmKey key) const {
    const auto found = own_parts.find(key);
    return found == own_parts.end() ? nullptr : &found->second;
  }

  std::set<ArmKey> own_keys() const {
    std::set<ArmKey> keys;
    for (const auto& [key, part] : own_parts) keys.insert(keys.end(), key);
    return keys;
  }

  // The usual prior variance of each group. A score has about the variance 1, in deviations of the
  // rewards or as a logarithm, but for logits.
  Vector usual_variances() const;

  // That of an arm that has had no reward.
  OwnPart prior_part(const VectorIn& psi) const;

  // The variance of an arm's rewards. It is the pooled one until the arm's own residuals outweigh
  // that. Residuals of clicks say little but how often they came, so those keep the pooled one.
  double noise_of(const OwnPart& part) const;
};

}  // namespace ivbandit::detail
