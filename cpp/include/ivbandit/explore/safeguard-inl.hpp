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

IVBANDIT_INLINE bool Safeguard::may_be_lottery(const ArmRecord& record, double best,
                                               double variance) const {
  const auto [count, mean, squares] = record.rewards;
  if (count > 1 && (squares == 0 || record.blanks >= blank_share * count)) return true;
  return count * mean * mean < errors_of_nothing * errors_of_nothing * variance &&
         best > clear_pay * std::sqrt(variance);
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
  const auto is_lottery = [&](Index a) {
    const OfferedArm& arm = forecast.offered(i, a);
    return arm.record != nullptr && arm.record->rewards.count < most_tickets &&
           is_insured(forecast, arm) && may_be_lottery(*arm.record, best, variance);
  };
  double suspects = 0;
  for (Index a = 0; a < rounds.arms; ++a)
    suspects += rounds.is_available(i, a) && is_lottery(a) ? 1 : 0;
  const double tickets =
      std::min(lottery * root, most_tickets) * std::min(lotteries / suspects, 1.0);
  const double firsts = first * std::log(t) * std::min(insured / arms, 1.0);
  const double searching =
      rounds.contexts.cols() > 0 ? premium / (root * (1 + t / term) * std::max(arms - 1, 1.0)) : 0;

  for (Index a = 0; a < rounds.arms; ++a) {
    const OfferedArm& arm = forecast.offered(i, a);
    double floor = 0;
    if (arm.record == nullptr) {
      floor = all.arms_recur() ? std::min(untried / t, 1.0) / arms : 0;
    } else if (is_insured(forecast, arm)) {
      const double count = arm.record->rewards.count;
      const double owed = (is_lottery(a) ? std::max(tickets, firsts) : firsts) - count;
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
