#pragma once

#include <utility>

#include "ivbandit/policies/gkb_ucb.hpp"

namespace ivbandit {

IVBANDIT_INLINE GKBUCB::GKBUCB(GKBUCBOptions options) : PolicyOf(std::move(options)) {}

IVBANDIT_INLINE double GKBUCB::width() const {
  const auto& explorer = std::get<detail::Optimism>(chooser().explorers.of_kernel);
  if (!options().certified)
    return options().width * explorer.share_of_width(posterior().remembered);
  const auto& set = posterior().confidence_set;
  return set ? set->radius() : posterior().certified_width;
}

IVBANDIT_INLINE detail::Recipe GKBUCB::recipe(const GKBUCBOptions& options) {
  detail::require_non_negative(options.width, "width");
  detail::require_finite(Span<double>(&options.offset, 1), "offset");
  const Family family(options.family, options.dispersion.value_or(1));
  if (options.default_reward) family.require_support(*options.default_reward);
  if (options.certified) return {updating(certified(options, family)), {detail::Optimism()}};

  const double intercept = options.intercept.value_or(detail::kUsualIntercept);
  const bool has_units =
      family.is(FamilyKind::kGamma) || (family.is(FamilyKind::kGaussian) && !options.dispersion);
  const detail::LikelihoodSettings likelihood{family, options.offset, has_units && intercept > 0,
                                              detail::ridge_prior(options.ridge, intercept)};
  // Each of these settings speaks of one kernel and its prior.
  const bool open = !options.kernel && !options.ridge && !options.intercept &&
                    options.offset == 0 &&
                    !(family.is(FamilyKind::kGaussian) && options.dispersion);
  detail::LearnerSettings settings{options.kernel, options.rank, options.half_life, likelihood,
                                   open};
  if (open) settings.response = {family, {}};
  settings.guarded = true;
  settings.notices_change = options.notices_change && options.half_life == kInfinity;
  constexpr double kShareAmidDrift = 0.5;
  const detail::Optimism explorer{options.width, 0, settings.notices_change ? kShareAmidDrift : 1};
  return {updating(std::move(settings)),
          {explorer, explorer, explorer},
          open ? detail::refit_schedule(options.half_life) : Schedule::doubling()};
}

IVBANDIT_INLINE detail::LearnerSettings GKBUCB::certified(const GKBUCBOptions& options,
                                                          const Family& family) {
  const bool gaussian = family.is(FamilyKind::kGaussian);
  detail::require(options.certification == Certification::kLikelihood || gaussian ||
                      family.is(FamilyKind::kBernoulli),
                  "the published certified mode takes Bernoulli and Gaussian rewards only, as the "
                  "noise of the other families is not bounded; the likelihood mode takes them all");
  detail::require(gaussian || family.is(FamilyKind::kGamma) ? options.dispersion.has_value()
                                                            : family.dispersion() == 1,
                  "certified mode needs the true dispersion: the variance of Gaussian rewards, "
                  "1 / shape for gamma ones, and 1 for the others");
  detail::require(options.kernel.has_value(),
                  "certified mode needs a kernel that is fixed in advance");
  detail::require(options.half_life == kInfinity,
                  "certified mode takes no half_life: its bound holds for an f that never changes");
  theory::Bounds bounds{options.ridge.value_or(1), options.delta, options.norm_bound};
  bounds.dispersion = family.dispersion();
  bounds.check();
  return {
      options.kernel, options.rank, kInfinity,
      detail::LikelihoodSettings{family, options.offset, false,
                                 detail::ridge_prior(bounds.ridge, options.intercept.value_or(0)),
                                 bounds, options.certification}};
}

}  // namespace ivbandit
