// The hyperpriors of every variance that the library learns. All are in standard units, in which
// the reward and each group of features have variance 1.
#pragma once

#include <vector>

#include "ivbandit/model/source.hpp"

namespace ivbandit::detail {

struct Priors {
  // The first group of features is expected to matter, and a later, more flexible one only if the
  // data insist. Both start wide, as a fit never discovers a group that starts narrow.
  Variance first_group = Variance::usually(1);
  Variance later_group = Variance::usually(0.02).with_strength(0.5).starting_at(1);
  // The level is free.
  Variance level = Variance::exactly(1e10);
  // The amplitude of a kernel under a link leans high, as no reward corrects one that is too low.
  Variance amplitude = Variance::usually(2.5).starting_at(1);

  // Live rounds. The regression's noise may be a small share of the reward's variance, because the
  // control function can explain nearly all of it. The moments' noise includes the confounder.
  Variance regression_noise = Variance::usually(0.02).with_strength(0.3).starting_at(0.1);
  Variance moment_noise = Variance::usually(1);
  // An arm's own confounder may bias a trend by more than the trend itself.
  Variance arm_bias = Variance::exactly(10);
  // Each degree of the control function has this share of the variance of the degree before it,
  // so that the first rounds are spent on the arms and not on the noise.
  Variance control_degree = Variance::usually(0.03).with_strength(0.5);
  // Terms that repair a model are small unless the data show that they are needed.
  Variance correction = Variance::usually(0.01).with_strength(0.5).starting_at(0.1);

  // A log has rows enough to set its own noise, so these say little more than where to start.
  Variance log_moment_noise = Variance::usually(1).with_strength(1e-3).starting_at(0.5);
  Variance log_leftover_noise = Variance::usually(0.1).with_strength(1e-3).starting_at(0.3);
  // The confounder's linear bias is free, so that the instruments alone identify trends.
  Variance linear_bias = Variance::exactly(1e3);
  // The noise of the regressions by which length scales are chosen.
  Variance tuning_noise = Variance::usually(0.1).starting_at(0.3);
};

inline constexpr Priors kPriors;

constexpr bool is_sound(const Variance& variance) {
  return variance.value > 0 && variance.usual > 0 && (variance.known || variance.strength > 0);
}
template <typename... Variances>
constexpr bool are_sound(const Variances&... variances) {
  return (is_sound(variances) && ...);
}
static_assert(are_sound(kPriors.first_group, kPriors.later_group, kPriors.level, kPriors.amplitude,
                        kPriors.regression_noise, kPriors.moment_noise, kPriors.arm_bias,
                        kPriors.control_degree, kPriors.correction, kPriors.log_moment_noise,
                        kPriors.log_leftover_noise, kPriors.linear_bias, kPriors.tuning_noise));

}  // namespace ivbandit::detail
