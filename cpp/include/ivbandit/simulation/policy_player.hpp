// Plays one run with any policy. It checks a block of rounds once, and keeps no books.
#pragma once

#include <deque>
#include <optional>
#include <utility>

#include "ivbandit/policies/backstage.hpp"
#include "ivbandit/simulation/run.hpp"

namespace ivbandit::detail {

class PolicyPlayer final : public Player {
 public:
  // A reward arrives once `delay` more rounds have been played.
  PolicyPlayer(Run& run, std::unique_ptr<Policy> policy, Index delay)
      : run_(&run), policy_(std::move(policy)), delay_(delay) {}

  void play(Index most, const Execution& execution) override;
  void end_due_epoch(const Execution& execution) override {
    if (policy_->epoch_due()) policy_->end_epoch(execution);
  }

 private:
  // Working memory.
  struct Block {
    Scenes scenes;
    Offer offer;
    std::vector<double> probabilities, estimates;
    std::vector<Draw> draws;
    std::vector<Index> arms, measured;
    Tape contexts, actions;
  };

  struct Outcome {
    Index taken;
    double reward;
  };

  // Plays these checked rounds, which are the block's from `first` on.
  void play_rounds(const Rounds& rounds, Index first, Block& block);

  // Fills in the estimates that the tally will read, as rounds with the chosen arm alone.
  void estimate_chosen(const Rounds& rounds, Block& block) const;

  // Gives the policy the reward that is due after this round, if there is one.
  bool deliver(const RewardedRound& round, bool same_menu);

  Run* run_;
  std::unique_ptr<Policy> policy_;
  Index delay_;
  Index block_rounds_ = 1;  // Until the number of arms is known.
  std::optional<Pending> delayed_;
  std::deque<Outcome> outcomes_;
};

}  // namespace ivbandit::detail
