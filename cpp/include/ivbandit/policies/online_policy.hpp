// What the policies that learn from each reward at once have in common.
#pragma once

#include <optional>
#include <utility>

#include "ivbandit/policies/policy.hpp"

namespace ivbandit::detail {

// The size of the constant feature by default. The level may then lie three amplitudes from 0.
inline constexpr double kUsualIntercept = 3;

// The level and the features have the prior variance 1 / ridge. Without a ridge, that of the level
// is 1 and that of the features is learnt.
Prior ridge_prior(const std::optional<double>& ridge, double intercept);

// They ignore instruments, and their epochs only retune a default kernel.
class OnlinePolicy : public Policy {
 public:
  // The mean reward at each arm's score less and plus `width` standard errors: (K) each. Where
  // the policy has a likelihood-ratio set, these are its bounds, and `width` plays no part.
  std::pair<Vector, Vector> interval(MatrixView context, MatrixView actions,
                                     double width = 2) const {
    return interval(Rounds::one(context, actions), width);
  }

  std::pair<Vector, Vector> interval(const Rounds& round, double width = 2) const;

 protected:
  using Policy::Policy;

  static GuardedLearners updating(LearnerSettings settings) {
    require_between<Index>(settings.rank, 1, limits::kFeatures / 2, "rank");
    settings.family = std::get<LikelihoodSettings>(settings.of_kernel).family;
    return GuardedLearners(std::move(settings));
  }
};

}  // namespace ivbandit::detail
