#pragma once

#include "ivbandit/policies/backstage.hpp"
#include "ivbandit/simulation/lanes/lane_player.hpp"

namespace ivbandit::detail::lanes {

inline bool has_features(const Recipe& recipe) {
  return std::holds_alternative<RidgeModel>(recipe.model) ||
         std::holds_alternative<PublishedModel>(recipe.model);
}

// Writes values into one lane of consecutive rows.
inline void spread(Span<double> values, Index width, double* lane) {
  for (Index j = 0; j < values.size(); ++j) lane[j * width] = values[j];
}

IVBANDIT_INLINE void LanePlayer::play(Index most, const Execution& execution) {
  if (!table_) start();
  for (Index left = most; left > 0; left -= block_.n) {
    execution.checkpoint();
    block_.first_id = runs_->tally.played();
    block_.n = std::min(left, kRoundsABlock);
    for (Index lane = 0; lane < count_; ++lane) draw(lane);
    table_->play(block_);
    for (Index lane = 0; lane < count_; ++lane) count(lane);
  }
}

IVBANDIT_INLINE void LanePlayer::start() {
  const Layout& layout = recipe_->layout;
  const Index K = recipe_->arms;
  table_ = make_table(*recipe_, runs_->tally.rounds_left());
  block_.runs = count_;
  for (Index lane = 0; lane < count_; ++lane) {
    block_.instances.at(lane) = runs_[lane].instance.get();
    block_.seeds.at(lane) = runs_[lane].policy_seed;
    randoms_.emplace_back(runs_[lane].policy_seed);
  }
  block_.uniforms = block_.arms = block_.estimates = block_.rewards = Rows(kRoundsABlock, width_);
  if (!has_features(*recipe_)) return;
  block_.contexts = Rows(kRoundsABlock * layout.context, width_);
  block_.actions = Rows((recipe_->fixed_arms ? 1 : kRoundsABlock) * K * layout.action, width_);
  block_.instruments = Rows(kRoundsABlock * layout.instrument_rows(K) * layout.instrument, width_);
}

IVBANDIT_INLINE void LanePlayer::draw(Index lane) {
  Scenes& scenes = block_.scenes.at(lane);
  runs_[lane].instance->draw(block_.n, scenes);
  Random random = randoms_[lane];  // A copy can stay in registers.
  double* uniforms = block_.uniforms.data() + lane;
  for (Index i = 0; i < block_.n; ++i) uniforms[i * width_] = random.uniform();
  randoms_[lane] = random;
  if (!has_features(*recipe_)) return;
  const Rounds rounds = scenes.rounds();
  Backstage::check_values(*recipe_->judge, rounds);
  spread(rounds.contexts.values(), width_, block_.contexts.data() + lane);
  spread(rounds.instruments.values(), width_, block_.instruments.data() + lane);
  if (!recipe_->fixed_arms)
    return spread(rounds.actions.values(), width_, block_.actions.data() + lane);
  for (Index a = 0; a < rounds.arms && block_.first_id == 0; ++a)
    spread(rounds.menu(0)[a], width_,
           block_.actions.data() + a * recipe_->layout.action * width_ + lane);
}

IVBANDIT_INLINE void LanePlayer::count(Index lane) {
  const Outcomes outcomes{block_.n, width_, block_.arms.data() + lane,
                          block_.estimates.data() + lane, block_.rewards.data() + lane};
  const RewardRange range = runs_[lane].tally.add_all(block_.scenes.at(lane).means, outcomes);
  for (const double reward : {range.low, range.high})
    Backstage::check_reward(*recipe_->judge, {{}, 0, reward});
  for (Index i = 0; i < block_.n && runs_[lane].records_arms; ++i)
    runs_[lane].arms.push_back(static_cast<Index>(outcomes.arms[i * width_]));
}

}  // namespace ivbandit::detail::lanes
