#pragma once

#include "ivbandit/policies/online_policy.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Prior ridge_prior(const std::optional<double>& ridge, double intercept) {
  constexpr double kLargestIntercept = 1e4;  // Beyond it, the level would drown the features.
  require_positive(ridge.value_or(1), "ridge");
  require_between(intercept, 0.0, kLargestIntercept, "intercept");
  const Variance fixed = Variance::exactly(1 / ridge.value_or(1));
  return {intercept, fixed, ridge ? fixed : kPriors.amplitude};
}

IVBANDIT_INLINE std::pair<Vector, Vector> OnlinePolicy::interval(const Rounds& round,
                                                                 double width) const {
  require_non_negative(width, "width");
  require(round.size == 1, "interval takes one round, got ", round.size);
  const auto [scores, errors] = chooser().scores(beliefs(), round, true, {});
  require(action_columns() > 0, "there is no interval before the first round");
  Vector low = (scores - width * errors).transpose();
  Vector high = (scores + width * errors).transpose();
  const Posterior& certified = posterior();
  for (Index a = 0; a < round.arms && certified.confidence_set; ++a) {
    Tape x;
    x.append(round.context(0), round.menu(0)[a]);
    low[a] = certified.centre + certified.confidence_set->bound({x.data(), x.size()}, -1);
    high[a] = certified.centre + certified.confidence_set->bound({x.data(), x.size()}, 1);
  }
  const auto mean = [&](double score) { return certified.family.mean(score); };
  return {low.unaryExpr(mean), high.unaryExpr(mean)};
}

}  // namespace ivbandit::detail
