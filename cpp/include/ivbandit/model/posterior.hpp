// What a learner believes about rewards. Scoring only reads it, so any threads may share one.
#pragma once

#include <memory>
#include <optional>

#include "ivbandit/data/reward_rows.hpp"
#include "ivbandit/model/keyed_effects.hpp"
#include "ivbandit/model/likelihood_set.hpp"
#include "ivbandit/model/model.hpp"
#include "ivbandit/model/noise_features.hpp"
#include "ivbandit/model/response.hpp"

namespace ivbandit::detail {

// Lets a scorer tell whether its scores are of this posterior, or just one update behind it. A copy
// may be updated differently, so it starts a lineage of its own.
struct Revision {
  std::shared_ptr<const char> lineage = std::make_shared<const char>();
  Index updates = 0;
  // The last update added  step u  to the mean, and took  shrink u u'  from the covariance. That
  // divided no variance by more than `growth`.
  Vector u;
  double step = 0;
  double shrink = 0;
  double growth = 1;

  Revision() = default;
  Revision(const Revision& /*other*/) {}
  Revision(Revision&&) noexcept = default;
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it reads nothing of the other.
  Revision& operator=(const Revision& /*other*/) { return *this = Revision(); }
  Revision& operator=(Revision&&) noexcept = default;
  ~Revision() = default;
};

// The response turns a score into a mean reward. The score reads a round in one of two ways:
//
//   a kernel's features:   constant level + beta . features([context, action])
//   tensor features:       phi(context) . (M_a theta + w_a) + the effects of the levels
//
// With a kernel, theta = [nuisance, level, beta], and the nuisance coefficients are those of
// E[noise | context, instrument], which all arms share. tensor_features.hpp explains the second.
// Until there are features of either kind, a score is 0, give or take 1.
struct Posterior : Response {
  Vector theta;
  double error_scale = 1;         // It multiplies every standard error.
  double degrees_of_freedom = 1;  // For each arm, on average, where arms share nothing but a prior.
  std::optional<Trust> trust;     // In a log that live rewards can overrule.

  // Over a kernel's features.
  FeaturesPtr features;
  double constant = 1;
  Matrix root;  // Of theta's covariance. Upper triangular, or empty for an estimate without errors.
  Vector prior_variances;  // Of beta.
  // The prior variance of a score, for each unit of the kernel that the features leave out.
  double per_residual = 0;
  NoiseFeatures nuisance_features;
  Vector nuisance_centre;
  double precision = 0;                                 // As in Forecast,
  double certified_width = kInfinity;                   // and so is this.
  std::shared_ptr<const LikelihoodSet> confidence_set;  // If there is one, it gives the bounds.
  Revision revision;

  // Over tensor features. Between fits theta follows the rewards only where arms have features,
  // since each numbered arm can follow them by its own part.
  TensorFeaturesPtr tensor;
  InputLayout inputs;
  Matrix covariance;  // Of theta. Unlike a root, it can be reduced to the action's features in one
                      // pass.
  KeyedEffects keyed;
  // The prior variances that go with what the features of the context, and of the action, leave
  // out.
  AdaptiveFeatures::LeftOut per_context_left_out, per_action_left_out;
  double noise = 1;    // The variance of a reward, pooled over the arms, and over 1 / its weight.
  double rewards = 0;  // Their number so far,
  RewardRange range;   // their range,
  double remembered = 1;    // the share of them that is not forgotten,
  bool two_valued = false;  // and whether they have taken just two values, as clicks do.

  Response& response() { return *this; }
  bool empty() const { return features == nullptr && tensor == nullptr; }
  bool has_errors() const { return root.size() > 0 || tensor != nullptr; }
  Index nuisance() const { return nuisance_centre.size(); }

  // While all rewards are equal, nothing is known but their value.
  void centre_on_sole(double reward) {
    centre = reward;
    scale = std::max(std::abs(reward), 1.0);
  }

  // Takes theta and its covariance from a fit over these features. The fit loses the covariance.
  void adopt(const Model& model, ModelFit& fit);

  // Of [level, beta] alone.
  Posterior without_nuisance() const;

  // One observation of weight w at a kernel's features g, where loadings = root' g. It moves theta
  // by `step` times  u = root root' g.
  void observe(const VectorIn& loadings, double step, double weight, Scratch& scratch);

  // Takes features that have one more landmark, whose coefficient is as yet unknown.
  void extend(FeaturesPtr wider);

  // The usual prior variance of each block of the tensor features. A score has about the variance
  // 1, in deviations of the rewards or as a logarithm, but for logits.
  Vector usual_variances() const;

  // That of an arm that has had no reward.
  OwnPart prior_part(const VectorIn& psi) const;

  // The variance of an arm's rewards. It is the pooled one until the arm's own residuals outweigh
  // that. Residuals of clicks say little but how often they came, so those keep the pooled one.
  double noise_of(const OwnPart& part) const;
};

}  // namespace ivbandit::detail
