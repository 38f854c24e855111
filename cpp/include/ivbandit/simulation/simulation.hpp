// Many runs of one policy in one world, advanced together an epoch at a time.
#pragma once

#include <memory>
#include <vector>

#include "ivbandit/policies/policy.hpp"
#include "ivbandit/simulation/run.hpp"

namespace ivbandit {

struct SimulationOptions {
  std::vector<Index> checkpoints;  // The rounds at which results are kept. The last is the horizon.
  std::uint64_t seed = 0;
  Index first_run = 0;  // Run r is the same whichever simulation holds it.
  Index runs = 1;
  Index delay = 0;  // A reward arrives once this many more rounds have been played.
  bool record_arms = false;
};

// The loop is:  while (!done()) { play(); end_epochs(); }
// Small models play several runs at once, one in each lane of a vector register.
class Simulation {
 public:
  Simulation(const World& world, const Policy& policy, const SimulationOptions& options);

  // So many runs take the time of one. It is 1 for a policy that cannot play this world in lanes.
  static Index lanes(const World& world, const Policy& policy, Index delay = 0);

  // Plays every run for at most so many rounds. A run may stop sooner, at the end of its epoch.
  void play(Index most = limits::kRounds, const Execution& execution = {});

  // Ends the epoch of every unfinished run that is due.
  void end_epochs(const Execution& execution = {});

  // Over all runs.
  Index rounds_played() const;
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
  std::vector<detail::Run> runs_;
  Index runs_a_player_ = 1;
  std::vector<std::unique_ptr<detail::Player>> players_;  // Each is null once its runs are over.
};

}  // namespace ivbandit
