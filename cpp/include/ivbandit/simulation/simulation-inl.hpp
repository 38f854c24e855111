#pragma once

#include "ivbandit/simulation/lanes/lane_player.hpp"
#include "ivbandit/simulation/policy_player.hpp"
#include "ivbandit/simulation/simulation.hpp"

namespace ivbandit {

IVBANDIT_INLINE Simulation::Simulation(const World& world, const Policy& policy,
                                       const SimulationOptions& options) {
  const Index delay = options.delay;
  detail::require(delay >= 0 && delay < policy.longest_batch(), "delay must be from 0 to ",
                  policy.longest_batch() - 1, ", beyond which the policy's decisions expire, got ",
                  delay);
  detail::require(options.runs > 0, "runs must be at least 1, got ", options.runs);
  runs_.reserve(options.runs);
  for (Index r = 0; r < options.runs; ++r) {
    const detail::RunSeeds seeds(options.seed, options.first_run + r);
    runs_.push_back({seeds.policy, world.instance(seeds.instance),
                     detail::Tally(options.checkpoints), options.record_arms});
  }
  const auto recipe = detail::lanes::recipe_for(world, policy, delay);
  if (recipe) runs_a_player_ = detail::lanes::width();
  for (Index r = 0; r < options.runs; r += runs_a_player_) {
    detail::Run& run = runs_[r];
    if (recipe) {
      players_.push_back(std::make_unique<detail::lanes::LanePlayer>(
          recipe, detail::lanes::Seats{&run, std::min(runs_a_player_, options.runs - r)}));
    } else {
      players_.push_back(
          std::make_unique<detail::PolicyPlayer>(run, policy.branch(run.policy_seed), delay));
    }
  }
}

IVBANDIT_INLINE Index Simulation::lanes(const World& world, const Policy& policy, Index delay) {
  return detail::lanes::recipe_for(world, policy, delay) ? detail::lanes::width() : 1;
}

IVBANDIT_INLINE void Simulation::play(Index most, const Execution& execution) {
  detail::parallel_for(execution, detail::length(players_), [&](Index k, const Execution& inner) {
    if (!players_[k]) return;
    const detail::Tally& tally = runs_[k * runs_a_player_].tally;
    players_[k]->play(std::min(most, tally.rounds_left()), inner);
    if (tally.rounds_left() == 0) players_[k].reset();  // The next may use its memory.
  });
}

IVBANDIT_INLINE void Simulation::end_epochs(const Execution& execution) {
  detail::parallel_for(execution, detail::length(players_), [&](Index k, const Execution& inner) {
    if (players_[k]) players_[k]->end_due_epoch(inner);
  });
}

IVBANDIT_INLINE Index Simulation::rounds_played() const {
  Index total = 0;
  for (const detail::Run& run : runs_) total += run.tally.played();
  return total;
}

IVBANDIT_INLINE bool Simulation::done() const {
  return std::all_of(players_.begin(), players_.end(), [](const auto& player) { return !player; });
}

}  // namespace ivbandit
