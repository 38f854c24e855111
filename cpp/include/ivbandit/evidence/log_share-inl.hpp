#pragma once

#include "ivbandit/evidence/log_share.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void LogShare::merge(const LogShare& other) {
  suits_pilot = suits_pilot && other.suits_pilot;
  rewards.merge(other.rewards);
  for (const auto& [key, more] : other.by_arm) by_arm[key].merge(more);
  met_wild_reward = met_wild_reward || other.met_wild_reward;
  trace.merge(other.trace);
  if (moments.size() == 0) {
    moments = other.moments;
    linked = other.linked;
  } else {
    moments.merge(other.moments);
    if (other.linked.size() == linked.size()) linked += other.linked;
  }
  sums.merge(other.sums);
}

}  // namespace ivbandit::detail
