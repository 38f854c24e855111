#pragma once

#include "ivbandit/base/keyed_draws.hpp"
#include "ivbandit/explore/record_forecast.hpp"
#include "ivbandit/explore/rules.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void RecordForecast::write_means(double* out) const {
  for (Index i = 0; i < rounds.size; ++i) {
    for (Index a = 0; a < rounds.arms; ++a) *out++ = rewards_of(i, a).mean;
  }
}

IVBANDIT_INLINE void RecordForecast::write_bounds(double width, double* out) const {
  const double radius = radius_by_count(width, records_->rewards());
  for (Index i = 0; i < rounds.size; ++i, out += rounds.arms) {
    for (Index a = 0; a < rounds.arms; ++a) {
      const RewardSummary own = rewards_of(i, a);
      const double side = rounds.value_of(i, a) < 0 ? -1 : 1;
      out[a] = side * bound_by_count(side * own.mean, own.count, 1 / std::sqrt(own.count), radius);
    }
    rounds.apply_prices(i, 1, out);
  }
}

IVBANDIT_INLINE MatrixIn RecordForecast::draws(Index round, Index count, double /*width*/,
                                               std::uint64_t seed, Pairing /*pairing*/) {
  summaries_.resize(rounds.arms);
  for (Index a = 0; a < rounds.arms; ++a) summaries_[a] = rewards_of(round, a);

  draws_.resize(rounds.arms, count);
  for (Index k = 0; k < count; ++k) {
    for (Index a = 0; a < rounds.arms; ++a)
      draws_(a, k) = success_rate_at(summaries_[a].mean, summaries_[a].count, seed,
                                     kPlacesABeta * (k * rounds.arms + a));
    rounds.apply_prices(round, 1, draws_.col(k).data());
  }
  return draws_;
}

IVBANDIT_INLINE RewardSummary RecordForecast::rewards_of(Index round, Index arm) const {
  const ArmRecord* record = records_->find(rounds.menu(round).key(arm));
  return record != nullptr ? record->rewards : RewardSummary();
}

}  // namespace ivbandit::detail
