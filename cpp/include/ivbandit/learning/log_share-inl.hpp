#pragma once

#include "ivbandit/learning/log_share.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void LogShare::merge(const LogShare& other) {
  suits_pilot = suits_pilot && other.suits_pilot;
  rewards.merge(other.rewards);
  for (const auto& [key, more] : other.by_arm) by_arm[key].merge(more);
  met_wild_reward = met_wild_reward || other.met_wild_reward;
  trace.merge(other.trace);
  if (of_kernel_model.size() == 0) {
    of_kernel_model = other.of_kernel_model;
  } else {
    of_kernel_model.merge(other.of_kernel_model);
  }
  of_arm_model.merge(other.of_arm_model);
}

}  // namespace ivbandit::detail
