// Features of a dose: one number that a policy sets, such as a price.
#pragma once

#include "ivbandit/data/reward_summary.hpp"
#include "ivbandit/kernels/adaptive_features.hpp"

namespace ivbandit::detail {

// The doses that features are made for. Positive ones are measured by their ratios.
struct DoseRange : RewardRange {
  bool empty() const { return low > high; }
  bool contains(double dose) const { return dose >= low && dose <= high; }

  // Longer by this share at each end.
  DoseRange widened(double share) const;

  // That of a log, without its wildest values, and with room to be unsure just beyond the rest.
  static DoseRange of(Span<double> doses);
};

// They cover the range evenly, wherever a policy has played. A positive dose is also read by its
// logarithm, so that under the log link a constant elasticity is a straight line.
AdaptiveFeatures dose_features(const DoseRange& range, const Execution& execution);

}  // namespace ivbandit::detail
