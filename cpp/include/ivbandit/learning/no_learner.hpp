// What a policy asks of a learner, with the answers of one that learns nothing.
#pragma once

#include "ivbandit/data/round_store.hpp"
#include "ivbandit/evidence/settings.hpp"
#include "ivbandit/learning/beliefs.hpp"

namespace ivbandit::detail {

// The learners of published policies derive from this, and hide what they answer differently.
class NoLearner {
 public:
  const Posterior& posterior() const { return posterior_; }
  Beliefs beliefs() const { return {&posterior_, &posterior_}; }
  Needs needs() const { return {}; }

  // Each throws for what the learner cannot take: the layout of a first round, any round at all,
  // and a reward.
  void check_layout(const Layout& /*layout*/, Index /*arms*/) const {}
  void check_ready() const {}
  void check_reward(const RewardedRound& /*round*/) const {}

  // Whether every reward changes the next decision.
  bool learns_every_round() const { return false; }

  // Comes before the first round.
  void start(const Layout& /*layout*/) {}
  // Whether the posterior depends on the arms of the next round. If so, `offer` is shown them.
  bool reads_offers() const { return false; }
  void offer(const Rounds& /*round*/) {}

  // It may be stopped only before it has counted the reward.
  void add(const RewardedRound& /*round*/, const Execution& /*execution*/) {}
  // It changes nothing if it throws.
  void add_log(const Log& /*log*/, const Execution& /*execution*/) {}
  // Ends an epoch. The learner stays usable if it is stopped.
  void refit(const Execution& /*execution*/) {}

 protected:
  Posterior posterior_;
};

}  // namespace ivbandit::detail
