#pragma once

#include <algorithm>
#include <cmath>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/policies/exposure.hpp"

namespace ivbandit::detail {

struct ExposureTuning {
  // After t slates, this / sqrt(t) of them are shuffled, and at least the least share.
  double shuffling = 6;
  double least_shuffled = 0.02;
  double prior_rewards = 2;  // At every place alike.
  double plain_errors = 3;
  double least_factor = 0.1;    // A smaller one would make little but noise.
  double most_expected = 0.95;  // A prediction of 1 would pass over every zero that refutes it.
};

inline constexpr ExposureTuning kExposureTuning;

IVBANDIT_INLINE void Exposure::add(const RewardedRound& round) {
  const auto [place, places, is_shuffled] = round.place;
  if (places > length(tallies_)) tallies_.resize(places);
  slates_ += place == 0 ? 1 : 0;
  range_.extend(round.reward);
  if (!is_shuffled || round.reward == 0) return;
  tallies_[place].own.add(round.reward);
  for (Index j = 0; j < places && place == 0; ++j) tallies_[j].first.add(round.reward);
}

IVBANDIT_INLINE double Exposure::shuffled_share() const {
  return std::clamp(kExposureTuning.shuffling / std::sqrt(static_cast<double>(slates_ + 1)),
                    kExposureTuning.least_shuffled, 1.0);
}

IVBANDIT_INLINE double Exposure::seen(Index place) const {
  const Tally& tally = tallies_[place];
  const double prior = kExposureTuning.prior_rewards;
  return std::min((tally.own.count + prior) / (tally.first.count + prior), 1.0);
}

IVBANDIT_INLINE std::vector<double> Exposure::all_seen() const {
  std::vector<double> result(tallies_.size());
  for (Index j = 0; j < length(result); ++j) result[j] = seen(j) * factor(j);
  return result;
}

IVBANDIT_INLINE double Exposure::factor(Index place) const {
  const auto& [own, first] = tallies_[place];
  if (std::min(own.count, first.count) <= kExposureTuning.prior_rewards) return 1;
  const double variance = own.squares / (own.count * (own.count - 1)) +
                          first.squares / (first.count * (first.count - 1));
  const bool is_plain = std::abs(first.mean) - std::abs(own.mean) >
                        kExposureTuning.plain_errors * std::sqrt(variance);
  return is_plain ? std::max(own.mean / first.mean, kExposureTuning.least_factor) : 1;
}

IVBANDIT_INLINE std::optional<double> Exposure::at_first_place(const RewardedRound& round,
                                                               double expected, double lot) const {
  const Index place = round.place.index;
  if (round.reward != 0) {
    const bool are_shares = range_.low >= 0 && range_.high <= 1;  // Some learners take no others.
    return std::min(round.reward / factor(place), are_shares ? 1 : kLargestValue);
  }
  const double usual = tallies_[place].first.mean;
  const double g =
      usual == 0 ? 0 : std::clamp(expected / usual, 0.0, kExposureTuning.most_expected);
  const double e = seen(place);
  return lot < e * (1 - g) / (1 - e * g) ? std::optional(0.0) : std::nullopt;
}

}  // namespace ivbandit::detail
