#pragma once

#include <algorithm>
#include <vector>

#include "ivbandit/data/prices.hpp"
#include "ivbandit/kernels/dose_features.hpp"
#include "ivbandit/kernels/feature_tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE DoseRange DoseRange::widened(double share) const {
  constexpr double kLeastWidth = 1e-6;  // Of its size. A narrower range is a single dose.
  const double size = std::max(std::abs(low), std::abs(high));
  if (high - low <= kLeastWidth * size) {
    const double half = size > 0 ? size / 2 : 1;
    return {{low - half, high + half}};
  }
  if (low <= 0) return {{low - share * (high - low), high + share * (high - low)}};
  const double factor = std::pow(high / low, share);
  return {{low / factor, high * factor}};
}

IVBANDIT_INLINE DoseRange DoseRange::of(Span<double> doses) {
  std::vector<double> sorted(doses.begin(), doses.end());
  std::sort(sorted.begin(), sorted.end());
  const Index tail = doses.size() / kFeatureTuning.doses_a_tail;
  return DoseRange{{sorted[tail], sorted[doses.size() - 1 - tail]}}.widened(
      kFeatureTuning.dose_room);
}

IVBANDIT_INLINE AdaptiveFeatures dose_features(const DoseRange& range, const Execution& execution) {
  const Cells cells{range.low, range.high, kFeatureTuning.dose_landmarks - 1};
  RowMatrix grid(kFeatureTuning.dose_landmarks, 1);
  for (Index k = 0; k < kFeatureTuning.dose_landmarks; ++k) grid(k, 0) = cells.edge(k);
  RobustColumns columns;
  columns.dense.push_back(RobustColumn::spanning(0, range.low, range.high, false));
  if (range.low > 0)
    columns.dense.push_back(RobustColumn::spanning(0, range.low, range.high, true));
  return {std::move(columns),
          grid,
          {},
          {kFeatureTuning.dose_landmarks, kFeatureTuning.dose_landmarks},
          execution};
}

}  // namespace ivbandit::detail
