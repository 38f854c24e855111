// Plays several runs at once, one in each lane. Each meets the draws that it would meet alone.
#pragma once

#include <utility>

#include "ivbandit/policies/backstage.hpp"
#include "ivbandit/simulation/lanes/table.hpp"

namespace ivbandit::detail::lanes {

class LanePlayer final : public Player {
 public:
  LanePlayer(std::shared_ptr<const Recipe> recipe, Seats seats)
      : recipe_(std::move(recipe)), seats_(seats) {}

  void play(Index most, const Execution& execution) override {
    constexpr Index kBlocksACheckpoint = 16;
    if (!table_) table_ = make_table(*recipe_, seats_);
    for (Index left = most, blocks = 0; left > 0; ++blocks) {
      if (blocks % kBlocksACheckpoint == 0) execution.checkpoint();
      const Index n = std::min({left, kRoundsABlock, seats_.runs->tally.stretch()});
      const RewardRange range = table_->play(n);
      for (const double reward : {range.low, range.high})
        Backstage::check_reward(*recipe_->judge, {{}, 0, reward});
      for (Index lane = 0; lane < seats_.count; ++lane) seats_.runs[lane].tally.advance(n);
      left -= n;
    }
  }

 private:
  std::shared_ptr<const Recipe> recipe_;
  Seats seats_;
  std::unique_ptr<Table> table_;  // Null until it first plays.
};

}  // namespace ivbandit::detail::lanes
