#pragma once

#include "ivbandit/learning/guarded_learners.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Beliefs GuardedLearners::beliefs() const {
  Beliefs result{&learners_.earnings().explored(), &learners_.effects().posterior()};
  if (settings().prefers_tensor || settings().uses_instruments()) result.records = &published_;
  if (const auto& family = settings().family; family && settings().uses_instruments())
    family->with_rules([&](auto rules) { result.means = {rules.kLeastMean, rules.kMostMean}; });
  return result;
}

IVBANDIT_INLINE void GuardedLearners::check_reward(const RewardedRound& round) const {
  settings().check_reward(round.reward);
  const auto* rounds = learners_.effects().evidence<RoundEvidence>();
  require(
      round.taken == round.chosen || rounds == nullptr || !rounds->live().roles().confounded_arms,
      "with confounded arms, the arm taken must be the arm chosen");
}

IVBANDIT_INLINE void GuardedLearners::add(const RewardedRound& round, const Execution& execution) {
  if (!fence_ || fence_->passes(round.reward)) {
    learn(round, execution);
    if (fence_) fence_->record(round.reward);
    return;
  }
  const Fence::Verdict verdict = fence_->judge(round);
  if (verdict == Fence::Verdict::kLearn) return learn(round, {});
  if (verdict == Fence::Verdict::kHold) return put_on_trial(round);
  if (verdict == Fence::Verdict::kRelease) {
    fence_->release([&](const auto& held) { learn(held, {}); }, [](const auto& /*held*/) {});
    if (!fence_->holds_any()) records_.end_trials();
    return;
  }
  learners_.forget();
  records_ = ArmRecords();
  if (reads_offers()) offer(Rounds::one(round.context, round.actions[round.taken]));
  fence_->release([&](const auto& held) { learn(held, {}); },
                  [&](const auto& held) { put_on_trial(held); });
  refit({});
}

IVBANDIT_INLINE void GuardedLearners::learn(const RewardedRound& round,
                                            const Execution& execution) {
  learners_.add(round, execution);
  if (!settings().guarded) return;
  const ArmKey key = key_of_round(round);
  const Index since = settings().notices_change ? lulls_.add(round, key, records_.rewards()) : 0;
  records_.add(key, round.reward);
  if (since == 0) return;
  learners_.start_over(since);
  if (!learners_.profile().has_log) published_ = records_ = ArmRecords();
}

IVBANDIT_INLINE GuardedLearners::Screened GuardedLearners::screened(const Log& log) const {
  settings().check_inputs(Layout::of(log));
  for (const double reward : log.rewards) settings().check_reward(reward);
  Screened result{{log.rewards.begin(), log.rewards.end()}, fence_};
  result.met_wild_reward =
      result.fence && result.fence->screen_log(result.rewards, records_.rewards());
  return result;
}

IVBANDIT_INLINE void GuardedLearners::add_log(const Log& log, const Execution& execution) {
  auto [rewards, fence, wild] = screened(log);
  Log believed = log;
  believed.rewards = rewards;
  learners_.add_log(believed, execution);
  fence_ = std::move(fence);
  met_wild_reward_ = met_wild_reward_ || wild;
  for (Index i = 0; i < length(rewards) && settings().guarded; ++i)
    records_.add_past(round_of(log, i).actions.key(0), rewards[i]);
}

IVBANDIT_INLINE LogShare GuardedLearners::share_of(const Log& log,
                                                   const Execution& execution) const {
  const auto [rewards, fence, wild] = screened(log);
  LogShare share;
  share.met_wild_reward = wild;
  for (Index i = 0; i < length(rewards); ++i) {
    share.rewards.add(rewards[i]);
    if (const ArmKey key = key_of(log.actions_taken.row(i)); is_numbered(key))
      share.by_arm[key].add(rewards[i]);
  }
  learners_.read_share({log.contexts, log.actions_taken, rewards, log.instruments}, share,
                       execution);
  return share;
}

IVBANDIT_INLINE void GuardedLearners::add_share(const LogShare& share, const Execution& execution) {
  learners_.add_share(share, execution);
  if (fence_) fence_->believe(share.rewards.range);
  met_wild_reward_ = met_wild_reward_ || share.met_wild_reward;
  records_.add_past(share.rewards, share.by_arm);
}

}  // namespace ivbandit::detail
