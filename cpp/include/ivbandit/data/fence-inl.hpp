#pragma once

#include <algorithm>

#include "ivbandit/data/fence.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE std::vector<double> BelievedRange::absorb(std::vector<double> rewards) {
  std::sort(rewards.begin(), rewards.end());
  if (length(rewards) >= kCompany) {
    const double third_least = rewards[kCompany - 1];
    const double third_most = rewards[rewards.size() - kCompany];
    if (third_least < low || third_least <= third_most) extend(third_least);
    if (third_most > high || third_least <= third_most) extend(third_most);
  }
  for (std::size_t before = 0; before != rewards.size();) {
    before = rewards.size();
    const auto believed = [&](double reward) {
      if (reaches(reward)) extend(reward);
      return reaches(reward);
    };
    rewards.erase(std::remove_if(rewards.begin(), rewards.end(), believed), rewards.end());
  }
  return rewards;
}

IVBANDIT_INLINE Fence::Verdict Fence::judge(const RewardedRound& round) {
  if (first_rewards_ < kFirstRewards) return judge_early(round);
  std::vector<double> rewards = held();
  rewards.push_back(round.reward);
  const Index still_held = length(range_.absorb(std::move(rewards)));
  rounds_.add(round);
  return still_held == rounds_.size() ? Verdict::kHold : Verdict::kRelease;
}

IVBANDIT_INLINE bool Fence::screen_log(std::vector<double>& rewards, double earlier) {
  if (first_rewards_ < kFirstRewards) {
    for (const double reward : held()) range_.extend(reward);
    rounds_ = History(rounds_.layout());
    first_rewards_ = kFirstRewards;
  }
  const std::vector<double> wild = range_.absorb(rewards);
  if (earlier + static_cast<double>(rewards.size()) < kFirstRewards || !has_spread()) {
    for (const double reward : wild) range_.extend(reward);
    return false;
  }
  for (double& reward : rewards) reward = std::clamp(reward, range_.low, range_.high);
  return !wild.empty();
}

IVBANDIT_INLINE Fence::Verdict Fence::judge_early(const RewardedRound& round) {
  rounds_.add(round);
  if (++first_rewards_ < kFirstRewards) return Verdict::kLearn;
  const std::vector<double> wild = range_.absorb(held());
  if (!wild.empty() && may_restart_) return Verdict::kRestart;
  for (const double reward : wild) range_.extend(reward);
  rounds_ = History(rounds_.layout());
  return Verdict::kLearn;
}

}  // namespace ivbandit::detail
