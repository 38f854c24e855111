// The lift of a policy over a share of decisions that chance held out from it.
#pragma once

#include <cmath>
#include <tuple>

#include "ivbandit/inference/running_mean.hpp"

namespace ivbandit::detail {

struct HoldoutLift {
  Estimate earned;  // By the policy's decisions.
  Estimate lift;
};

// What each decision of the two groups earned. The lift is the difference of their means, and on
// each side its margin is the root of the sum of their squared margins (Zou and Donner's MOVER).
inline HoldoutLift lift_over_holdout(Span<double> chosen, Span<double> held_out, bool anytime) {
  require(chosen.size() >= 2 && held_out.size() >= 2, "each group needs two settled decisions");
  double least = std::min(chosen.vector().minCoeff(), held_out.vector().minCoeff());
  double most = std::max(chosen.vector().maxCoeff(), held_out.vector().maxCoeff());
  if (least == most) std::tie(least, most) = range_around(least);
  // A small group may lack the rare rewards that the other has shown.
  const auto mean_of = [&](Span<double> earned, bool is_anytime) {
    RunningMean mean;
    for (const double each : earned) mean.add(each, 1, kNoCluster);
    Reach reach;
    reach.include(least - mean.mean());
    reach.include(most - mean.mean());
    return mean.interval(reach, is_anytime);
  };
  const Estimate a = mean_of(chosen, false);
  const Estimate b = mean_of(held_out, false);
  const double lift = a.estimate - b.estimate;
  // The lift is one mean over all the decisions, so it is as many that widen it for repeated looks.
  const auto n = static_cast<double>(chosen.size() + held_out.size());
  const double widening =
      anytime ? Estimate::anytime(0, 1, n).high / Estimate::normal(0, 1).high : 1;
  return {mean_of(chosen, anytime),
          {lift, lift - widening * std::hypot(a.estimate - a.low, b.high - b.estimate),
           lift + widening * std::hypot(a.high - a.estimate, b.estimate - b.low)}};
}

}  // namespace ivbandit::detail
