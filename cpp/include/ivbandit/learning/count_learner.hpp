// The learner of the classical bandits: each arm's mean reward and count, and no context.
#pragma once

#include <optional>

#include "ivbandit/base/random.hpp"
#include "ivbandit/data/input_layout.hpp"
#include "ivbandit/learning/no_learner.hpp"

namespace ivbandit::detail {

// A reward counts for the arm that was chosen, whichever was taken. Otherwise an arm that is always
// declined would stay untried, and be offered for ever.
class CountLearner : public NoLearner {
 public:
  // With a seed, rewards must lie in [0, 1], and each counts as a success with that probability.
  explicit CountLearner(std::optional<std::uint64_t> trial_seed = {}) : trial_seed_(trial_seed) {}

  static std::uint64_t trial_seed_of(std::uint64_t seed) { return child_seed(seed, 2); }

  // Agrawal and Goyal's Bernoulli trial, for the reward that follows so many others.
  static double trial(std::uint64_t seed, Index before, double reward) {
    if (reward == 0 || reward == 1) return reward;
    return unit_interval(child_seed(seed, before)) < reward ? 1 : 0;
  }

  Beliefs beliefs() const { return {&posterior_, &posterior_, &records_}; }
  bool learns_every_round() const { return true; }

  void check_reward(const RewardedRound& round) const { check(round.reward); }

  void add(const RewardedRound& round, const Execution& /*execution*/) {
    count(round.actions.key(round.chosen), round.reward);
  }

  void add_log(const Log& log, const Execution& /*execution*/) {
    for (const double reward : log.rewards) check(reward);
    for (Index i = 0; i < log.rewards.size(); ++i)
      count(round_of(log, i).actions.key(0), log.rewards[i]);
  }

 private:
  friend struct Stored<CountLearner>;

  // It bounds the memory where no action ever comes twice.
  static constexpr Index kMostArms = 100'000;

  void check(double reward) const {
    require(!trial_seed_ || (reward >= 0 && reward <= 1),
            "BetaThompson needs rewards from 0 to 1, got ", reward);
  }

  void count(ArmKey key, double reward) {
    const auto before = static_cast<Index>(records_.rewards());
    records_.add(key, trial_seed_ ? trial(*trial_seed_, before, reward) : reward, kMostArms);
  }

  std::optional<std::uint64_t> trial_seed_;
  ArmRecords records_;
};

}  // namespace ivbandit::detail
