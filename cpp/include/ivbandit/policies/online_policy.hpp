// What the policies that learn from each reward at once have in common.
#pragma once

#include <optional>
#include <utility>

#include "ivbandit/policies/policy_of.hpp"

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
  // The mean reward at each arm's score less and plus `width` standard errors: (K) each. Where
  // the policy has a likelihood-ratio set, these are its bounds, and `width` plays no part.
  std::pair<Vector, Vector> interval(MatrixView context, MatrixView actions,
                                     double width = 2) const {
    return interval(Rounds::one(context, actions), width);
  }

  std::pair<Vector, Vector> interval(const Rounds& round, double width = 2) const {
    require_non_negative(width, "width");
    require(round.size == 1, "interval takes one round, got ", round.size);
    const auto [scores, errors] = chooser().scores(beliefs(), round, true, {});
    require(action_columns() > 0, "there is no interval before the first round");
    Vector low = (scores - width * errors).transpose();
    Vector high = (scores + width * errors).transpose();
    const Posterior& certified = learner()->posterior();
    for (Index a = 0; a < round.arms && certified.confidence_set; ++a) {
      Tape x;
      x.append(round.context(0), round.menu(0)[a]);
      low[a] = certified.offset + certified.confidence_set->bound({x.data(), x.size()}, -1);
      high[a] = certified.offset + certified.confidence_set->bound({x.data(), x.size()}, 1);
    }
    const auto mean = [&](double score) { return beliefs().family().mean(score); };
    return {low.unaryExpr(mean), high.unaryExpr(mean)};
  }

 protected:
  using Policy::Policy;

  static const LearnerSettings& checked(const LearnerSettings& settings) {
    require_between<Index>(settings.rank, 1, limits::kFeatures / 2, "rank");
    return settings;
  }
};

}  // namespace ivbandit::detail
