// The default policy: valid under confounding, and with nothing to tune.
#pragma once

#include <optional>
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
  // Whether it watches for change and drift, unless a half-life is given.
  bool notices_change = true;
};

namespace detail {

// The learners of a policy that refits its kernel at the end of each epoch.
inline GuardedLearners refitting(LearnerSettings settings) {
  require_between<Index>(settings.rank, 1, limits::kFeatures / 4, "rank");
  return GuardedLearners(std::move(settings));
}

}  // namespace detail

class IVBandit final : public detail::PolicyOf<IVBandit, IVBanditOptions> {
 public:
  explicit IVBandit(IVBanditOptions options = {});

  // Small if the confounder seems to act differently on different arms, which biases f when the
  // context is confounded. 1 where the test does not apply.
  double overidentification_p_value(const Execution& execution = {}) const {
    return learners()->overidentification_p_value(execution);
  }

  // The probability that live rewards come from the market that a log showed. The less it is, the
  // less the log counts. Empty unless there is a log with instruments or doses.
  std::optional<double> log_trust() const;

 private:
  friend PolicyOf;

  static detail::Recipe recipe(const IVBanditOptions& options);
  static IVBanditOptions tidied(IVBanditOptions options);
};

}  // namespace ivbandit
