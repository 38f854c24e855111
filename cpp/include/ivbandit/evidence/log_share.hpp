// What some rows of a log add to a policy that has begun with a fair sample of that log, its pilot.
// The pilot has fixed the features, so shares can be read anywhere, and merged.
#pragma once

#include <map>

#include "ivbandit/data/reward_trace.hpp"
#include "ivbandit/evidence/moments.hpp"
#include "ivbandit/evidence/rows/row_sums.hpp"

namespace ivbandit::detail {

struct LogShare {
  // False if the rows hold a surprise that only a policy which reads them itself can deal with.
  bool suits_pilot = true;
  RewardTally rewards;
  std::map<ArmKey, RewardSummary> by_arm;  // Of numbered arms.
  bool met_wild_reward = false;
  RewardTrace trace;
  // Over the pilot's features: the sums of dual IV and what a control function says, if those are a
  // kernel's, and otherwise the sums of a likelihood.
  Moments moments;
  Matrix linked;
  RowSums sums;

  Index rows() const { return static_cast<Index>(rewards.signs.count); }
  void merge(const LogShare& other);
};

}  // namespace ivbandit::detail
