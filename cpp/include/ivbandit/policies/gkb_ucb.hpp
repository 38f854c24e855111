// GKB-UCB (Metelli, Drago and Mussi): optimism for rewards from an exponential family.
#pragma once

#include <optional>

#include "ivbandit/policies/online_policy.hpp"
#include "ivbandit/policies/policy_of.hpp"

namespace ivbandit {

struct GKBUCBOptions : PolicyOptions {
  std::optional<Kernel> kernel;  // Empty: the policy chooses its own features.
  FamilyKind family = FamilyKind::kBernoulli;
  std::optional<double> dispersion;  // Empty: 1, and Gaussian rewards are standardised.
  double width = 2;
  std::optional<double> ridge;  // Empty: from the data, or 1 when certified.
  // The size of a constant feature. Empty: 3, or 0 when certified.
  std::optional<double> intercept;
  double offset = 0;  // A known part of every score.
  Index rank = 512;   // The most landmarks for a kernel of infinite rank.

  // A confidence set in place of `width`. It needs a bound on the RKHS norm of f.
  bool certified = false;
  double norm_bound = 1;
  double delta = 0.05;

  double half_life = kInfinity;  // Rewards after which an old one counts half.
  Certification certification = Certification::kPublished;  // It counts only when certified.
  // Whether it watches for change and drift, unless a half-life is given.
  bool notices_change = true;
};

// Plays the highest  score + width sigma.  theory::certified_width gives the width when certified.
class GKBUCB final : public detail::PolicyOf<GKBUCB, GKBUCBOptions, detail::OnlinePolicy> {
 public:
  explicit GKBUCB(GKBUCBOptions options = {});

  // The number of standard errors that the last decision added to each score. A likelihood-ratio
  // set bounds each arm in its own way, and this is then its radius near the fit.
  double width() const;

 private:
  friend PolicyOf;

  static detail::Recipe recipe(const GKBUCBOptions& options);
  static detail::LearnerSettings certified(const GKBUCBOptions& options, const Family& family);
};

}  // namespace ivbandit
