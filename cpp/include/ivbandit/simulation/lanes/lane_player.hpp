// Plays several runs at once, one in each lane. Each meets the draws that it would meet alone.
#pragma once

#include <utility>

#include "ivbandit/simulation/lanes/table.hpp"
#include "ivbandit/simulation/run.hpp"

namespace ivbandit::detail::lanes {

class LanePlayer final : public Player {
 public:
  // For `count` runs in a row, which are at most width().
  LanePlayer(std::shared_ptr<const Recipe> recipe, Run* runs, Index count)
      : recipe_(std::move(recipe)), runs_(runs), count_(count) {}

  void play(Index most, const Execution& execution) override;

 private:
  static constexpr Index kRoundsABlock = 128;  // The blocks of all lanes fit the second cache.

  void start();
  void draw(Index lane);
  void count(Index lane);

  std::shared_ptr<const Recipe> recipe_;
  Run* runs_;
  Index count_;
  Index width_ = width();
  std::unique_ptr<Table> table_;  // Null until it first plays.
  std::vector<Random> randoms_;
  Block block_;
};

}  // namespace ivbandit::detail::lanes
