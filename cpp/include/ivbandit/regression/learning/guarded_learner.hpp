// The learner of IVBandit and GKBUCB: a pair of models behind a fence, and a record of each arm.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "ivbandit/data/fence.hpp"
#include "ivbandit/regression/learning/model_pair.hpp"

namespace ivbandit::detail {

// Its methods are as NoLearner's.
class GuardedLearner {
 public:
  // Bounded rewards need no fence.
  explicit GuardedLearner(PairSettings settings) : models_(std::move(settings)) {
    const std::optional<Response>& response = models_.settings().arm_model.response;
    if (!response || response->link() != Link::kLogit) fence_.emplace();
  }

  const Learner& kernel_model() const { return models_.kernel_model(); }

  Beliefs beliefs() const {
    Beliefs result = models_.beliefs();
    if (models_.settings().starts_with_arm_model || kernel_model().uses_instruments())
      result.records = &published_;
    if (const auto& family = models_.settings().family)
      Family(*family).with_rules(
          [&](auto rules) { result.means = {rules.kLeastMean, rules.kMostMean}; });
    return result;
  }

  std::optional<Trust> trust() const { return models_.trust(); }
  Needs needs() const { return kernel_model().needs(); }
  void check_layout(const Layout& layout, Index arms) const {
    kernel_model().check_layout(layout, arms);
  }
  void check_ready() const { kernel_model().check_ready(); }
  void check_reward(const RewardedRound& round) const {
    kernel_model().check_reward(round);
    require_support(round.reward);
  }
  bool learns_every_round() const { return models_.learns_every_round(); }
  bool reads_offers() const { return models_.reads_offers(); }
  void offer(const Rounds& round) { models_.offer(round); }

  void start(const Layout& layout) {
    models_.start(layout);
    if (fence_) fence_->start(layout);
  }

  void add(const RewardedRound& round, const Execution& execution) {
    if (!fence_ || fence_->passes(round.reward)) {
      learn(round, execution);
      if (fence_) fence_->record(round.reward);
      return;
    }
    const Fence::Verdict verdict = fence_->judge(round);
    if (verdict == Fence::Verdict::kLearn) return learn(round, {});
    if (verdict == Fence::Verdict::kHold) return put_on_trial(round);
    if (verdict == Fence::Verdict::kRelease)
      return fence_->release([&](const auto& held) { learn(held, {}); },
                             [](const auto& /*held*/) {});
    models_.forget();
    records_ = ArmRecords();
    if (reads_offers()) offer(rounds_of(round));
    fence_->release([&](const auto& held) { learn(held, {}); },
                    [&](const auto& held) { put_on_trial(held); });
    refit({});
  }

  void add_log(const Log& log, const Execution& execution) {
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

  LogShare share_of(const Log& log, const Execution& execution) const {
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
    models_.read_share({log.contexts, log.actions_taken, rewards, log.instruments}, share,
                       execution);
    return share;
  }

  // If it is stopped, the learner must not be used again.
  void add_share(const LogShare& share, const Execution& execution) {
    models_.add_share(share, execution);
    if (fence_) fence_->believe(share.rewards.range);
    met_wild_reward_ = met_wild_reward_ || share.met_wild_reward;
    records_.add_past(share.rewards, share.by_arm);
  }

  void refit(const Execution& execution) {
    models_.refit(execution);
    records_.age(models_.settings().arm_model.half_life);
    published_ = records_;
  }

  // Completes a refit that would otherwise be spread over the next rewards.
  void finish(const Execution& execution) { models_.finish(execution); }

  // Whether a reward has been held back, or clipped, that lay far from a range of others.
  bool met_wild_reward() const { return met_wild_reward_; }

 private:
  friend struct Stored<GuardedLearner>;

  void require_support(double reward) const {
    if (const auto& family = models_.settings().family) Family(*family).require_support(reward);
  }

  ArmKey key_of_round(const RewardedRound& round) const {
    return round.actions.key(kernel_model().uses_instruments() ? round.chosen : round.taken);
  }

  static Rounds rounds_of(const RewardedRound& round) {
    return Rounds::one(round.context, round.actions[round.taken]);
  }

  void learn(const RewardedRound& round, const Execution& execution) {
    models_.add(round, execution);
    records_.add(key_of_round(round), round.reward);
  }

  // More of an arm's rewards will tell a jackpot from a slip. A wild loss gets none: if it is real,
  // finding that out is what costs.
  void put_on_trial(const RewardedRound& round) {
    if (fence_->lies_above(round.reward)) records_.put_on_trial(key_of_round(round));
    met_wild_reward_ = met_wild_reward_ || fence_->has_spread();
  }

  ModelPair models_;
  std::optional<Fence> fence_;
  // Choices change only where a model does, so the records reach them at the end of an epoch.
  ArmRecords records_, published_;
  bool met_wild_reward_ = false;
};

}  // namespace ivbandit::detail
