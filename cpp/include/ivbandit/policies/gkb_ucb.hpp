// GKB-UCB (Metelli, Drago and Mussi): optimism for rewards from an exponential family.
#pragma once

#include <optional>
#include <utility>

#include "ivbandit/policies/online_policy.hpp"

namespace ivbandit {

struct GKBUCBOptions : PolicyOptions {
  std::optional<Kernel> kernel;  // Empty: an RBF kernel with length scales from the data.
  FamilyKind family = FamilyKind::kBernoulli;
  std::optional<double> dispersion;  // Empty: 1, and Gaussian rewards are standardised.
  double width = 2;
  std::optional<double> ridge;  // Empty: from the data, or 1 when certified.
  // The size of a constant feature. Empty: 3, or 0 when certified.
  std::optional<double> intercept;
  double offset = 0;  // A known part of every score.
  Index rank = 512;   // The most landmarks for a kernel of infinite rank.

  // The published confidence set in place of `width`. It needs a bound on the RKHS norm of f.
  bool certified = false;
  double norm_bound = 1;
  double delta = 0.05;

  double half_life = kInfinity;  // Rewards after which an old one counts half.
};

// Plays the highest  score + width sigma.  theory::certified_width gives the width when certified.
class GKBUCB final : public detail::PolicyOf<GKBUCB, GKBUCBOptions, detail::OnlinePolicy> {
 public:
  explicit GKBUCB(GKBUCBOptions options = {}) : PolicyOf(std::move(options)) {}

  // The number of standard errors that the last decision added to each score.
  double width() const {
    return options().certified ? posterior().certified_width : options().width;
  }

 private:
  friend PolicyOf;

  static detail::Recipe recipe(const GKBUCBOptions& options) {
    detail::require_non_negative(options.width, "width");
    detail::require_finite(Span<double>(&options.offset, 1), "offset");
    const Family family(options.family, options.dispersion.value_or(1));
    if (options.default_reward) family.require_support(*options.default_reward);
    if (options.certified) return {online_learner(certified(options, family)), detail::Optimism()};

    const double intercept = options.intercept.value_or(detail::kUsualIntercept);
    const bool has_units =
        family.is(FamilyKind::kGamma) || (family.is(FamilyKind::kGaussian) && !options.dispersion);
    const detail::LikelihoodSettings evidence{family, options.offset, has_units && intercept > 0};
    return {online_learner({options.kernel, options.rank, options.half_life, evidence,
                            detail::ridge_prior(options.ridge, intercept)}),
            detail::Optimism{options.width}};
  }

  static detail::LearnerSettings certified(const GKBUCBOptions& options, const Family& family) {
    detail::require(family.is(FamilyKind::kBernoulli) || family.is(FamilyKind::kGaussian),
                    "certified mode takes Bernoulli and Gaussian rewards only: the noise of the "
                    "other families is not bounded");
    detail::require(family.is(FamilyKind::kBernoulli) ? family.dispersion() == 1
                                                      : options.dispersion.has_value(),
                    "certified mode needs the true dispersion: the variance of Gaussian rewards, "
                    "and 1 for Bernoulli ones");
    detail::require(options.kernel.has_value(),
                    "certified mode needs a kernel that is fixed in advance");
    detail::require(
        options.half_life == kInfinity,
        "certified mode takes no half_life: its bound holds for an f that never changes");
    theory::Bounds bounds{options.ridge.value_or(1), options.delta, options.norm_bound};
    bounds.dispersion = family.dispersion();
    bounds.check();
    return {options.kernel,
            options.rank,
            kInfinity,
            detail::LikelihoodSettings{family, options.offset},
            detail::ridge_prior(bounds.ridge, options.intercept.value_or(0)),
            bounds};
  }
};

}  // namespace ivbandit
