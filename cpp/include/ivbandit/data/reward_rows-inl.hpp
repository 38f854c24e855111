#pragma once

#include "ivbandit/data/reward_rows.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE RowMatrix RewardRows::shown(const std::vector<Index>& rows) const {
  return padded_rows(length(rows), points_.columns() - 1,
                     [&](Index i) { return std::pair(fixed(rows[i]), pairs(rows[i]).cells()); });
}

IVBANDIT_INLINE std::vector<ArmKey> RewardRows::versions(const std::vector<Index>& rows) const {
  std::vector<ArmKey> result(rows.size());
  std::transform(rows.begin(), rows.end(), result.begin(), [&](Index i) { return version(i); });
  return result;
}

IVBANDIT_INLINE void RewardRows::add(Span<double> shown, ArmKey version, double reward,
                                     double weight) {
  const Index columns = points_.columns() - 1;
  const Pairs more = Pairs::after(shown, columns);
  const auto key = static_cast<double>(version);
  point_.clear();
  point_.append(shown.segment(0, columns), Span<double>(&key, 1));
  const Span<double> point(point_.data(), point_.size());
  Index row = points_.intern(point);
  if (row < length(rewards_) && !same_bits(pairs(row).cells(), more.cells())) {
    row = size();
    points_.append(point);
  }
  if (row == length(rewards_)) {
    add_pairs(more);
    rewards_.emplace_back();
  }
  rewards_[row].add(reward, weight);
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
