// What every policy but DIVELS and Uniform learns with: its learners, the checks of their input,
// and if it is guarded, a fence against wild rewards and a record of each arm.
#pragma once

#include <optional>

#include "ivbandit/data/fence.hpp"
#include "ivbandit/data/lull_watch.hpp"
#include "ivbandit/learning/beliefs.hpp"
#include "ivbandit/learning/learners.hpp"

namespace ivbandit::detail {

// Its methods are as NoLearner's.
class GuardedLearners {
 public:
  explicit GuardedLearners(LearnerSettings given) : learners_(std::move(given)) {
    const std::optional<Family>& family = settings().family;
    // Bounded rewards need no fence.
    if (settings().guarded && !(family && family->is(FamilyKind::kBernoulli))) fence_.emplace();
  }

  const Learners& learners() const { return learners_; }
  Beliefs beliefs() const;

  Needs needs() const { return settings().needs(); }
  void check_layout(const Layout& layout, Index arms) const {
    settings().check_inputs(layout);
    settings().check_instruments(layout, arms);
  }
  void check_ready() const {
    if (const auto* points = learners_.effects().evidence<PointEvidence>()) points->check_ready();
  }
  void check_reward(const RewardedRound& round) const;

  bool learns_every_round() const {
    return learners_.earnings().plan().evidence != EvidenceKind::kRounds;
  }
  bool reads_offers() const { return learners_.effects().reads_offers(); }
  void offer(const Rounds& round) { learners_.offer(round); }

  void start(const Layout& layout) {
    learners_.start(layout);
    if (fence_) fence_->start(layout);
  }

  void add(const RewardedRound& round, const Execution& execution);
  void add_log(const Log& log, const Execution& execution);

  LogShare share_of(const Log& log, const Execution& execution) const;
  // If it is stopped, it must not be used again.
  void add_share(const LogShare& share, const Execution& execution);

  void refit(const Execution& execution) {
    learners_.refit(execution);
    if (!settings().notices_change) records_.age(settings().half_life);
    published_ = records_;
  }

  // Completes a refit that would otherwise be spread over the next rewards.
  void finish(const Execution& execution) { learners_.finish(execution); }

  // Whether a reward has been held back, or clipped, that lay far from a range of others.
  bool met_wild_reward() const { return met_wild_reward_; }

 private:
  friend struct Stored<GuardedLearners>;

  const LearnerSettings& settings() const { return learners_.settings(); }

  // A log's rewards, once it has been checked, with the wild ones clipped by a copy of the fence.
  struct Screened {
    std::vector<double> rewards;
    std::optional<Fence> fence;
    bool met_wild_reward = false;
  };
  Screened screened(const Log& log) const;

  ArmKey key_of_round(const RewardedRound& round) const {
    return round.actions.key(settings().uses_instruments() ? round.chosen : round.taken);
  }

  void learn(const RewardedRound& round, const Execution& execution);

  // More of an arm's rewards will tell a jackpot from a slip. A wild loss gets none: if it is real,
  // finding that out is what costs.
  void put_on_trial(const RewardedRound& round) {
    if (fence_->has_spread() && fence_->lies_above(round.reward))
      records_.put_on_trial(key_of_round(round));
    met_wild_reward_ = met_wild_reward_ || fence_->has_spread();
  }

  Learners learners_;
  std::optional<Fence> fence_;
  LullWatch lulls_;
  // Choices change only where a posterior does, so the records reach them at the end of an epoch.
  ArmRecords records_, published_;
  bool met_wild_reward_ = false;
};

}  // namespace ivbandit::detail
