#pragma once

#include "ivbandit/explore/safeguard.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void Safeguard::operator()(Forecast& forecast, double* probabilities,
                                           std::vector<double>& work) const {
  const auto has_floor = [&](const OfferedArm& arm) {
    return arm.record == nullptr ? forecast.all_records->arms_recur()
                                 : arm.record->trial_rewards > 0 || is_insured(forecast, arm);
  };
  if (std::none_of(forecast.records.begin(), forecast.records.end(), has_floor)) return;
  const Rounds& rounds = forecast.rounds;
  const Index K = rounds.arms;
  work.resize(rounds.size * K);
  forecast.write_worths(work.data());
  const double noise = forecast.noise();
  for (Index i = 0; i < rounds.size; ++i, probabilities += K) {
    double* floor = &work[i * K];
    const double best = *std::max_element(floor, floor + K);
    for (Index a = 0; a < K; ++a)
      floor[a] = (best - floor[a]) / (noise * std::abs(rounds.value_of(i, a)));
    write_floors(forecast, i, floor);
    double floors = 0;
    double spare = 0;
    for (Index a = 0; a < K; ++a) {
      floors += floor[a];
      spare += std::max(probabilities[a] - floor[a], 0.0);
    }
    // What lies above the floors is scaled down to make room for them.
    const double fit = 1 / std::max(floors, 1.0);
    const double share = spare > 0 ? std::max(1 - floors, 0.0) / spare : 0;
    for (Index a = 0; a < K && floors > 0; ++a)
      probabilities[a] = fit * floor[a] + share * std::max(probabilities[a] - floor[a], 0.0);
  }
}

IVBANDIT_INLINE const Safeguard::Tickets* Safeguard::tickets_of(const ArmRecord& record,
                                                                double best,
                                                                double variance) const {
  const auto [count, mean, squares] = record.rewards;
  if (record.lifetime >= of_blanks.most) return nullptr;
  if (record.lifetime > 1 && record.blanks >= blank_share * record.lifetime) return &of_blanks;
  const bool pays_nothing = count * mean * mean < errors_of_nothing * errors_of_nothing * variance;
  return pays_nothing && best > clear_pay * std::sqrt(variance) ? &of_nothing : nullptr;
}

IVBANDIT_INLINE void Safeguard::write_floors(const Forecast& forecast, Index i,
                                             double* floors) const {
  constexpr double kEpochShare = 0.1;  // Of the rewards, which pass before a record is renewed.
  constexpr double kMostOnTrial = 0.5;
  const ArmRecords& all = *forecast.all_records;
  const Rounds& rounds = forecast.rounds;
  const double t = std::max(all.rewards(), 1.0);
  const double root = std::sqrt(t);
  const auto arms = static_cast<double>(rounds.arms_available(i));
  const double variance = all.variance();
  double best = 0;
  for (Index a = 0; a < rounds.arms; ++a) {
    const ArmRecord* record = forecast.offered(i, a).record;
    if (record != nullptr && record->rewards.count > root)
      best = std::max(best, record->rewards.mean);
  }
  const auto tickets = [&](Index a) {
    const OfferedArm& arm = forecast.offered(i, a);
    const bool counts = arm.record != nullptr && is_named(arm.key) && rounds.is_available(i, a);
    return counts ? tickets_of(*arm.record, best, variance) : nullptr;
  };
  double suspects = 0;
  for (Index a = 0; a < rounds.arms; ++a) suspects += tickets(a) != nullptr ? 1 : 0;
  suspects *= std::max(static_cast<double>(all.arms()) / arms, 1.0);  // With those not on offer.
  const double slopes = std::sqrt(
      std::clamp(forecast.knows_noise ? forecast.degrees_of_freedom : 1, 1.0, most_slopes));
  const double firsts = first * slopes * std::log(t) * std::min(insured / arms, 1.0);
  const double searching = rounds.contexts.cols() + rounds.context_pairs.cols() > 0
                               ? premium / (root * (1 + t / term) * std::max(arms - 1, 1.0))
                               : 0;

  for (Index a = 0; a < rounds.arms; ++a) {
    const OfferedArm& arm = forecast.offered(i, a);
    double floor = 0;
    if (arm.record == nullptr) {
      floor = all.arms_recur() ? std::min(untried / t, 1.0) / arms : 0;
    } else if (is_insured(forecast, arm)) {
      const double count = arm.record->rewards.count;
      double owed = is_named(arm.key) ? firsts - count : 0;
      if (const Tickets* due = suspects > 0 ? tickets(a) : nullptr; due && suspects < due->crowd)
        owed = std::max(
            owed, std::min(due->rate * root, due->most) * std::min(due->arms / suspects, 1.0) -
                      arm.record->lifetime);
      const double familiarity = count * count / (familiar * familiar * t);
      const double share = (1 + familiar_share * familiarity) / (1 + familiarity);
      floor =
          std::min(std::max(owed / (kEpochShare * t), share * searching / std::max(1.0, floors[a])),
                   1 / arms);
    }
    if (arm.record != nullptr)
      floor =
          std::max(floor, std::min(arm.record->trial_rewards / (kEpochShare * t), kMostOnTrial));
    floors[a] = rounds.is_available(i, a) ? floor : 0;
  }
}

}  // namespace ivbandit::detail
