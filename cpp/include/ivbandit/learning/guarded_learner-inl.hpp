#pragma once

#include <vector>

#include "ivbandit/learning/guarded_learner.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Beliefs GuardedLearner::beliefs() const {
  Beliefs result = models_.beliefs();
  if (models_.settings().starts_with_arm_model || kernel_model().uses_instruments())
    result.records = &published_;
  if (const auto& family = models_.settings().family)
    Family(*family).with_rules(
        [&](auto rules) { result.means = {rules.kLeastMean, rules.kMostMean}; });
  return result;
}

IVBANDIT_INLINE void GuardedLearner::add(const RewardedRound& round, const Execution& execution) {
  if (!fence_ || fence_->passes(round.reward)) {
    learn(round, execution);
    if (fence_) fence_->record(round.reward);
    return;
  }
  const Fence::Verdict verdict = fence_->judge(round);
  if (verdict == Fence::Verdict::kLearn) return learn(round, {});
  if (verdict == Fence::Verdict::kHold) return put_on_trial(round);
  if (verdict == Fence::Verdict::kRelease)
    return fence_->release([&](const auto& held) { learn(held, {}); }, [](const auto& /*held*/) {});
  models_.forget();
  records_ = ArmRecords();
  if (reads_offers()) offer(rounds_of(round));
  fence_->release([&](const auto& held) { learn(held, {}); },
                  [&](const auto& held) { put_on_trial(held); });
  refit({});
}

IVBANDIT_INLINE void GuardedLearner::add_log(const Log& log, const Execution& execution) {
  kernel_model().check_log(log);
  for (const double reward : log.rewards) require_support(reward);
  std::optional<Fence> fence = fence_;
  std::vector<double> rewards(log.rewards.begin(), log.rewards.end());
  const bool wild = fence && fence->screen_log(rewards);
  models_.add_log({log.contexts, log.actions_taken, rewards, log.instruments}, execution);
  fence_ = std::move(fence);
  met_wild_reward_ = met_wild_reward_ || wild;
  for (Index i = 0; i < length(rewards); ++i)
    records_.add_past(key_of(log.actions_taken.row(i)), rewards[i]);
}

IVBANDIT_INLINE LogShare GuardedLearner::share_of(const Log& log,
                                                  const Execution& execution) const {
  kernel_model().check_log(log);
  for (const double reward : log.rewards) require_support(reward);
  LogShare share;
  std::optional<Fence> fence = fence_;
  std::vector<double> rewards(log.rewards.begin(), log.rewards.end());
  share.met_wild_reward = fence && fence->screen_log(rewards);
  for (Index i = 0; i < length(rewards); ++i) {
    share.rewards.add(rewards[i]);
    if (const ArmKey key = key_of(log.actions_taken.row(i)); is_numbered(key))
      share.by_arm[key].add(rewards[i]);
  }
  models_.read_share({log.contexts, log.actions_taken, rewards, log.instruments}, share, execution);
  return share;
}

IVBANDIT_INLINE void GuardedLearner::add_share(const LogShare& share, const Execution& execution) {
  models_.add_share(share, execution);
  if (fence_) fence_->believe(share.rewards.range);
  met_wild_reward_ = met_wild_reward_ || share.met_wild_reward;
  records_.add_past(share.rewards, share.by_arm);
}

}  // namespace ivbandit::detail
