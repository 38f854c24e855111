// The default policy: valid under confounding, and with nothing to tune.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "ivbandit/policies/policy_of.hpp"

namespace ivbandit {

struct IVBanditOptions : PolicyOptions {
  std::optional<Kernel> kernel;       // Reads [context, action]. Empty: chosen from the data.
  std::optional<Kernel> dual_kernel;  // Reads [instrument, exogenous context]. Likewise.
  Confounding confounding = Confounding::kContext;
  // Context columns that the hidden variable does not touch. By default none where a confounded
  // context has an instrument, and otherwise all.
  std::optional<std::vector<Index>> exogenous;
  double half_life = kInfinity;       // Rewards after which an old one counts half.
  Index rank = 512;                   // The most landmarks for a kernel of infinite rank.
  std::optional<Target> target = {};  // Empty: kStructural for confounded arms, and else kReward.
  // It sets the link and the rewards' range. Empty: the link follows the rewards, unless there is a
  // kernel, and then it is the identity.
  std::optional<FamilyKind> family = {};
};

namespace detail {

inline const LearnerSettings& checked_for_refits(const LearnerSettings& settings) {
  require_between<Index>(settings.rank, 1, limits::kFeatures / 4, "rank");
  return settings;
}

}  // namespace detail

class IVBandit final : public detail::PolicyOf<IVBandit, IVBanditOptions> {
 public:
  explicit IVBandit(IVBanditOptions options = {}) : PolicyOf(tidied(std::move(options))) {}

  // Small if the confounder seems to act differently on different arms, which biases f when the
  // context is confounded. 1 where the test does not apply.
  double overidentification_p_value(const Execution& execution = {}) const {
    return learner()->overidentification_p_value(execution);
  }

  // The probability that live rewards come from the market that a log showed. The less it is, the
  // less the log counts. Empty unless there is a log with instruments or doses.
  std::optional<double> log_trust() const {
    const std::optional<detail::Trust> found = trust();
    return found ? std::optional(found->share) : std::nullopt;
  }

 private:
  friend PolicyOf;

  static detail::Recipe recipe(const IVBanditOptions& options) {
    const detail::ConfoundingSettings evidence{true, options.confounding, options.exogenous,
                                               options.dual_kernel};
    const detail::LearnerSettings kernel_model{options.kernel, options.rank, options.half_life,
                                               evidence};
    detail::ArmSettings arm_model{{}, options.rank, options.half_life};
    if (options.family) {
      arm_model.response = detail::Response::of(detail::link_of(*options.family));
      if (options.default_reward) Family(*options.family).require_support(*options.default_reward);
    }
    const bool may_link =
        options.family ? options.family != FamilyKind::kGaussian : !options.kernel;
    const Target target =
        options.target.value_or(evidence.by_arm() ? Target::kStructural : Target::kReward);
    return {detail::GuardedLearner({detail::checked_for_refits(kernel_model), arm_model,
                                    !options.kernel, target, may_link, options.family}),
            detail::Plausibility(), detail::refit_schedule(options.half_life),
            detail::SoftOptimism(), detail::LeastShortfall()};
  }

  static IVBanditOptions tidied(IVBanditOptions options) {
    if (auto& columns = options.exogenous) {
      std::sort(columns->begin(), columns->end());
      columns->erase(std::unique(columns->begin(), columns->end()), columns->end());
    }
    return options;
  }
};

}  // namespace ivbandit
