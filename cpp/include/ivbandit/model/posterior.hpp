// What a learner believes about rewards. Scoring only reads it, so any threads may share one.
#pragma once

#include <memory>

#include "ivbandit/model/family.hpp"
#include "ivbandit/model/likelihood_set.hpp"
#include "ivbandit/model/noise_features.hpp"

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

// theta = [nuisance, level, beta] ~ N(mean, error_scale^2 root root'), and at x = [context, action]
//
//   f(x) = unit family.mean(offset + scale (constant level + beta . features(x)))
//
// The nuisance coefficients are those of E[noise | context, instrument], which all arms share.
struct Posterior {
  FeaturesPtr features;  // Null while nothing is known. f is then offset, give or take scale.
  Family family = Family(FamilyKind::kGaussian);
  double offset = 0;
  double scale = 1;
  double unit = 1;
  double error_scale = 1;
  double constant = 1;

  Vector mean;
  Matrix root;             // Upper triangular. It is empty for an estimate without errors.
  Vector prior_variances;  // Of beta.
  // The prior variance of a score, for each unit of the kernel that the features leave out.
  double per_residual = 0;

  NoiseFeatures noise;
  Vector nuisance_centre;

  // As in Forecast.
  double degrees_of_freedom = 1;
  double precision = 0;
  double certified_width = kInfinity;

  std::shared_ptr<const LikelihoodSet> confidence_set;  // If there is one, it gives the bounds.

  Revision revision;

  bool empty() const { return features == nullptr; }
  bool has_errors() const { return root.size() > 0; }
  Index nuisance() const { return nuisance_centre.size(); }

  // Of [level, beta] alone.
  Posterior without_nuisance() const;

  // One observation of weight w at features g, where loadings = root' g. It moves the mean by
  // `step` times  u = root root' g.
  void observe(const VectorIn& loadings, double step, double weight, Scratch& scratch);

  // Takes features that have one more landmark, whose coefficient is as yet unknown.
  void extend(FeaturesPtr wider);
};

}  // namespace ivbandit::detail
