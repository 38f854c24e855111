// One run of a simulation: its seeds, its instance of the world, and its results.
#pragma once

#include <memory>
#include <vector>

#include "ivbandit/envs/world.hpp"
#include "ivbandit/simulation/tally.hpp"

namespace ivbandit::detail {

struct RunSeeds {
  std::uint64_t instance;
  std::uint64_t policy;

  RunSeeds(std::uint64_t seed, Index run)
      : instance(child_seed(child_seed(seed, run), 0)),
        policy(child_seed(child_seed(seed, run), 1)) {}
};

struct Run {
  std::uint64_t policy_seed;
  std::unique_ptr<Instance> instance;
  Tally tally;
  bool records_arms;
  std::vector<Index> arms = {};
};

// Plays some runs, which all stand at the same round.
class Player {
 public:
  Player() = default;
  Player(const Player&) = delete;
  Player(Player&&) = delete;
  Player& operator=(const Player&) = delete;
  Player& operator=(Player&&) = delete;
  virtual ~Player() = default;

  // Plays at most so many rounds, which must not pass the horizon. It may stop at an epoch's end.
  virtual void play(Index most, const Execution& execution) = 0;
  virtual void end_due_epoch(const Execution& /*execution*/) {}
};

// Worlds draw so many rounds at a time that their tables stay in the cache.
inline Index rounds_a_block(Index arms, Index most) {
  constexpr Index kArmsABlock = 16'384;
  return std::clamp<Index>(kArmsABlock / arms, 1, most);
}

}  // namespace ivbandit::detail
