#pragma once

#include <algorithm>
#include <cmath>

#include "ivbandit/explore/safeguard.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE bool Safeguard::applies(const Forecast& forecast) {
  return std::any_of(forecast.records.begin(), forecast.records.end(), [&](const OfferedArm& arm) {
    return arm.record == nullptr ? forecast.all_records->arms_recur()
                                 : arm.record->trial_rewards > 0 || is_insured(forecast, arm);
  });
}

IVBANDIT_INLINE void Safeguard::operator()(const Forecast& forecast, double* worths,
                                           double* probabilities) const {
  const Rounds& rounds = forecast.rounds;
  const Index K = rounds.arms;
  for (Index i = 0; i < rounds.size; ++i, worths += K, probabilities += K) {
    const double best = *std::max_element(worths, worths + K);
    const auto arms = static_cast<double>(rounds.arms_available(i));
    double floors = 0;
    double spare = 0;
    double* floor = worths;
    for (Index a = 0; a < K; ++a) {
      const double behind =
          (best - worths[a]) / (forecast.noise() * std::abs(rounds.value_of(i, a)));
      floor[a] = worths[a] == kUnavailable
                     ? 0
                     : std::min(floor_of(forecast, forecast.offered(i, a), behind, arms), 1 / arms);
      floors += floor[a];
      spare += std::max(probabilities[a] - floor[a], 0.0);
    }
    // What lies above the floors is scaled down to make room for them.
    const double share = spare > 0 ? std::max(1 - floors, 0.0) / spare : 0;
    for (Index a = 0; a < K && floors > 0; ++a)
      probabilities[a] = floor[a] + share * std::max(probabilities[a] - floor[a], 0.0);
  }
}

IVBANDIT_INLINE double Safeguard::floor_of(const Forecast& forecast, const OfferedArm& arm,
                                           double behind, double arms) const {
  constexpr double kEpochShare = 0.1;  // Of the rewards, which pass before a record is renewed.
  const double t = std::max(forecast.all_records->rewards(), 1.0);
  if (arm.record == nullptr && !forecast.all_records->arms_recur()) return 0;
  double floor = arm.record == nullptr
                     ? untried / (arms * t)
                     : std::min(arm.record->trial_rewards / (kEpochShare * t), 1 / (2 * arms));
  if (is_insured(forecast, arm)) {
    const double rewards = arm.record != nullptr ? arm.record->rewards.count : 0;
    double multiple = rewards > 1 ? tied : 1;
    if (rewards > 0 && arm.record->rewards.squares > 0)
      multiple = behind > 0 ? 1 / (1 + std::pow(behind / knee, 4)) : 1;
    const double share =
        familiar_share + (1 - familiar_share) / (1 + rewards * rewards / (familiar * familiar * t));
    floor = std::max(floor,
                     multiple * share * rate * std::min(insured / (arms - 1), 1.0) / std::sqrt(t));
  }
  return floor;
}

}  // namespace ivbandit::detail
