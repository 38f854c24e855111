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
inline Prior ridge_prior(const std::optional<double>& ridge, double intercept) {
  constexpr double kLargestIntercept = 1e4;  // Beyond it, the level would drown the features.
  require_positive(ridge.value_or(1), "ridge");
  require_between(intercept, 0.0, kLargestIntercept, "intercept");
  const Variance fixed = Variance::exactly(1 / ridge.value_or(1));
  return {intercept, fixed, ridge ? fixed : kPriors.amplitude};
}

// They ignore instruments, and their epochs only retune a default kernel.
class OnlinePolicy : public Policy {
 public:
  // The mean reward at each arm's score less and plus `width` standard errors: (K) each.
  std::pair<Vector, Vector> interval(MatrixView context, MatrixView actions,
                                     double width = 2) const {
    require_non_negative(width, "width");
    const auto [scores, errors] =
        chooser().scores(posterior(), Rounds::one(context, actions), true, {});
    require(!posterior().empty(), "there is no interval before the first round");
    const auto mean = [&](double score) { return posterior().family.mean(score); };
    return {(scores - width * errors).transpose().unaryExpr(mean),
            (scores + width * errors).transpose().unaryExpr(mean)};
  }

 protected:
  using Policy::Policy;

  static Learner online_learner(const LearnerSettings& settings) {
    require_between<Index>(settings.rank, 1, limits::kFeatures / 2, "rank");
    return Learner(settings);
  }
};

}  // namespace ivbandit::detail
