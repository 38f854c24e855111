#pragma once

#include "ivbandit/data/reward_rows.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE PlayedRound round_of(const Log& log, Index i) {
  return {log.contexts.cols() > 0 ? log.contexts.row(i) : Span<double>(),
          log.actions_taken.middle_rows(i, 1),
          {},
          {}};
}

IVBANDIT_INLINE ArmKey Catalogue::add(const InputLayout& inputs, const PlayedRound& round,
                                      Index arm) {
  const ArmKey key = inputs.key(round, arm);
  const auto [place, added] = arms_.try_emplace(key);
  if (added && !is_numbered(key)) {
    Tape shown;
    inputs.append_arm(round, arm, shown);
    place->second.assign(shown.data(), shown.data() + shown.size());
  }
  return key;
}

IVBANDIT_INLINE RowMatrix Catalogue::rows(const std::vector<ArmKey>& keys) const {
  RowMatrix result(length(keys), columns_);
  for (Index i = 0; i < result.rows(); ++i) result.row(i) = (*this)[keys[i]].vector();
  return result;
}

IVBANDIT_INLINE RowMatrix Catalogue::sample(Index count) const {
  std::vector<ArmKey> keys;
  for (auto arm = arms_.begin(); arm != arms_.end() && length(keys) < count; ++arm)
    keys.push_back(arm->first);
  return rows(keys);
}

IVBANDIT_INLINE RowMatrix RewardRows::shown(const std::vector<Index>& rows) const {
  RowMatrix result(length(rows), points_.columns() - 1);
  for (Index i = 0; i < result.rows(); ++i) result.row(i) = shown(rows[i]).vector();
  return result;
}

IVBANDIT_INLINE std::vector<ArmKey> RewardRows::keys(const std::vector<Index>& rows) const {
  std::vector<ArmKey> result(rows.size());
  std::transform(rows.begin(), rows.end(), result.begin(), [&](Index i) { return key(i); });
  return result;
}

IVBANDIT_INLINE void RewardRows::discount(double factor) {
  std::vector<Index> kept;
  for (Index i = 0; i < size(); ++i) {
    rewards_[i].discount(factor);
    if (rewards_[i].count >= kForgottenWeight) kept.push_back(i);
  }
  if (length(kept) < size()) *this = picked(kept);
}

}  // namespace ivbandit::detail
