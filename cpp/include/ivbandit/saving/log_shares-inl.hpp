#pragma once

#include "ivbandit/saving/log_shares.hpp"
#include "ivbandit/saving/shares.hpp"
#include "ivbandit/saving/stored/policies.hpp"

namespace ivbandit::detail {

template <>
struct Stored<LogShare> {
  static void transfer(Archive& archive, LogShare& share) {
    RewardTally& rewards = share.rewards;
    archive("suits_pilot", share.suits_pilot)("met_wild_reward", share.met_wild_reward);
    archive("summary", rewards.summary)("range", rewards.range)("values", rewards.values.first);
    archive("signs", rewards.signs)("by_arm", share.by_arm)("trace", share.trace);
    archive("moments", share.moments)("linked", share.linked);
    archive("own", share.sums.own)("pooled", share.sums.pooled);
  }
};

IVBANDIT_INLINE std::string sent_log_share(const LogShare& share) { return sent(share); }

IVBANDIT_INLINE LogShare received_log_share(std::string_view bytes) {
  return received(bytes, LogShare());
}

}  // namespace ivbandit::detail
