#pragma once

#include "ivbandit/policies/ledger.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Ledger::Ledger(const PolicyOptions& options, double largest_reward)
    : max_pending_(options.max_pending),
      expire_after_(options.expire_after),
      default_reward_(options.default_reward),
      largest_reward_(largest_reward),
      random_(options.seed) {
  require_between<Index>(max_pending_, 1, limits::kPending, "max_pending");
  require_between<Index>(expire_after_, 1, limits::kRounds, "expire_after");
  if (default_reward_)
    require_finite(Span<double>(&*default_reward_, 1), "default_reward", largest_reward);
}

IVBANDIT_INLINE void Ledger::check_taken(const RewardedRound& round, bool names_taken) {
  require(!names_taken || round.density == 0,
          "a decision from an interval has no arms, so it takes no `taken`");
  require(!names_taken || round.place.count == 0, "a slate takes no `taken`");
  require_between<Index>(round.taken, 0, round.arms() - 1, "taken");
}

IVBANDIT_INLINE void Ledger::require_distinct(Span<Index> ids) {
  if (std::adjacent_find(ids.begin(), ids.end(), std::greater_equal<>()) == ids.end()) return;
  std::vector<Index> sorted(ids.begin(), ids.end());
  std::sort(sorted.begin(), sorted.end());
  const auto twice = std::adjacent_find(sorted.begin(), sorted.end());
  if (twice != sorted.end()) fail("decision id ", *twice, " stands twice in the batch");
}

}  // namespace ivbandit::detail
