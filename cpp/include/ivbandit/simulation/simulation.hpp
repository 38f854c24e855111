// Many runs of one policy in one world, advanced together an epoch at a time.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "ivbandit/envs/world.hpp"
#include "ivbandit/policies/policy.hpp"
#include "ivbandit/simulation/tally.hpp"

namespace ivbandit {

struct SimulationOptions {
  std::vector<Index> checkpoints;  // The rounds at which results are kept. The last is the horizon.
  std::uint64_t seed = 0;
  Index first_run = 0;  // Run r is the same whichever simulation holds it.
  Index runs = 1;
  Index delay = 0;  // A reward arrives once this many more rounds have been played.
  bool record_arms = false;
};

namespace detail {

struct RunSeeds {
  std::uint64_t instance;
  std::uint64_t policy;

  RunSeeds(std::uint64_t seed, Index run)
      : instance(child_seed(child_seed(seed, run), 0)),
        policy(child_seed(child_seed(seed, run), 1)) {}
};

}  // namespace detail

// The loop is:  while (!done()) { play(); end_epochs(); }
class Simulation {
 public:
  Simulation(const World& world, const Policy& policy, const SimulationOptions& options);

  // Plays every run to the end of its epoch, or for `most` rounds if that is sooner.
  void play(Index most = limits::kRounds, const Execution& execution = {});

  // Ends the epoch of every unfinished run that is due.
  void end_epochs(const Execution& execution = {});

  // Over all runs.
  Index rounds_played() const {
    Index total = 0;
    for (const Run& run : runs_) total += run.tally.played();
    return total;
  }
  bool done() const;

  // At each checkpoint so far: the sum of  max_a value(a) f(a) - value(chosen) f(chosen),
  const std::vector<double>& regret(Index run) const { return runs_.at(run).tally.regret(); }
  // the root mean square error of f on the arms played just before it,
  const std::vector<double>& error(Index run) const { return runs_.at(run).tally.error(); }
  // and the sum of the rewards, each times its value.
  const std::vector<double>& earned(Index run) const { return runs_.at(run).tally.earned(); }
  // With record_arms, the arm chosen in each round so far. For an interval, the nearest of the
  // world's evenly spaced actions.
  const std::vector<Index>& arms(Index run) const { return runs_.at(run).arms; }

 private:
  struct Reward {
    Index id;
    double reward;
    Index taken;
  };

  struct Run {
    std::unique_ptr<Instance> instance;
    std::unique_ptr<Policy> policy;  // Null once the run is over.
    detail::Tally tally;
    bool started = false;
    Index batch_rounds = 1;  // Until the number of arms is known.
    std::deque<Reward> on_the_way = {};
    std::vector<Index> arms = {};
  };

  struct Batch {
    Scenes scenes;
    Decisions decisions;
    IntervalDecisions drawn;
    std::vector<Index> ids, taken, measured;
    std::vector<double> rewards, estimates;
    detail::Tape contexts, actions;
  };

  static void start(Run& run, const Execution& execution) {
    const PastRounds past = run.instance->log();
    if (past.rewards.size() > 0) run.policy->warm_start(past.view(), execution);
    run.started = true;
  }

  static void choose_nearest_arms(Run& run, const Rounds& rounds, Batch& batch);

  // Plays n of the batch's scenes, from `first` on.
  void play_rounds(Run& run, Index first, Index n, Batch& batch) const;

  // Fills in the estimates that the tally will read, as rounds with the chosen arm alone.
  static void estimate_chosen(const Run& run, const Rounds& rounds, Batch& batch);

  Index delay_;
  bool record_arms_;
  std::vector<Run> runs_;
};

}  // namespace ivbandit
