#pragma once

#include "ivbandit/model/response.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void Response::centre_on(const RewardSummary& rewards) {
  const bool has_units = power || family.is(FamilyKind::kGamma);
  const bool as_it_is = is_linear() || (has_units && rewards.mean > 0);
  centre = family.score(as_it_is ? rewards.mean
                                 : (std::max(rewards.count * rewards.mean / unit, 0.0) + 0.5) /
                                       (rewards.count + 1));
}

IVBANDIT_INLINE double Response::variance(double score) const {
  constexpr double kLeastVariance = 1e-30;  // A saturated score would have none.
  if (is_linear()) return scale * scale;
  if (!power) return unit * unit * std::max(family.variance(centre + score), kLeastVariance);
  return std::pow(mean(0), 2) * relative_variance(LogLink::mean(score), *power);
}

IVBANDIT_INLINE void PowerChoice::add(double score, double count, double squares) {
  const double root = Response::relative_variance(LogLink::mean(score), 1 / kStepsAUnit);
  rows_ += count;
  logarithms_ += count * std::log(root);
  squares /= std::pow(response_.mean(0), 2);
  for (double& sum : squares_) {
    sum += squares;
    squares /= root;
  }
}

IVBANDIT_INLINE double PowerChoice::best() const {
  const auto present = static_cast<Index>(*response_.power * kStepsAUnit);
  Index found = present;
  double least = deviance(present) - kTuning.lead_of_power;
  for (Index step = 0; step < length(squares_); ++step) {
    if (!(deviance(step) < least)) continue;
    least = deviance(step);
    found = step;
  }
  return static_cast<double>(found) / kStepsAUnit;
}

}  // namespace ivbandit::detail
