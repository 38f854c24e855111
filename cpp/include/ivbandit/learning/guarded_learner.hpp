// The learner of IVBandit and GKBUCB: a pair of models behind a fence, and a record of each arm.
#pragma once

#include <optional>
#include <utility>

#include "ivbandit/data/fence.hpp"
#include "ivbandit/learning/model_pair.hpp"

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

  Beliefs beliefs() const;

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

  void add(const RewardedRound& round, const Execution& execution);
  void add_log(const Log& log, const Execution& execution);
  LogShare share_of(const Log& log, const Execution& execution) const;

  // If it is stopped, the learner must not be used again.
  void add_share(const LogShare& share, const Execution& execution);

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
