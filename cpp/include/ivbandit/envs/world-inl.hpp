#pragma once

#include "ivbandit/envs/world.hpp"

namespace ivbandit {

IVBANDIT_INLINE void Scenes::resize(Index n, Index arms, Index context_columns,
                                    Index instrument_columns) {
  contexts.resize(n, context_columns);
  instruments.resize(instruments_by_arm ? n * arms : n, instrument_columns);
  means.resize(n, arms);
  rewards.resize(n, arms);
}

IVBANDIT_INLINE void Scenes::forget_options() {
  instruments_by_arm = numbered = false;
  value.resize(0, 0);
  taken.resize(0, 0);
  interval.resize(0, 0);
  unit_cost.resize(0, 0);
}

IVBANDIT_INLINE Rounds Scenes::rounds() const {
  Rounds shown{means.rows(), means.cols(),       contexts, actions,
               instruments,  instruments_by_arm, value,    {}};
  shown.interval = interval;
  shown.unit_cost = unit_cost;
  if (numbered) shown.one_hot_columns = means.cols();
  if (numbered || interval.size() > 0) shown.actions = {};
  if (unit_cost.size() > 0) shown.value = {};
  return shown;
}

namespace detail {

IVBANDIT_INLINE Index nearest_arm(const Interval& interval, Index arms, double action) {
  require(action >= interval.low && action <= interval.high, "the policy chose ", action,
          ", which is outside the interval");
  const double share = (action - interval.low) / (interval.high - interval.low);
  return std::lround(share * static_cast<double>(arms - 1));
}

}  // namespace detail

}  // namespace ivbandit
