#pragma once

#include "ivbandit/simulation/policy_player.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void PolicyPlayer::play(Index most, const Execution& execution) {
  if (run_->tally.played() == 0) {
    const PastRounds past = run_->instance->log();
    if (past.rewards.size() > 0) policy_->warm_start(past.view(), execution);
    end_due_epoch(execution);
  }
  auto& block = per_thread<Block>();
  for (Index left = std::min(most, policy_->rounds_left()); left > 0;) {
    execution.checkpoint();
    const Index n = std::min(left, block_rounds_);
    block.scenes.forget_options();
    run_->instance->draw(n, block.scenes);
    const Rounds shown = block.scenes.rounds();
    const Index step = policy_->learns_every_round() ? 1 : n;
    // Which prices are on offer depends on the rewards so far.
    const bool at_once =
        step == n || !(shown.has_prices() || !shown.interval.empty() || !shown.unit_cost.empty());
    const Rounds all = at_once ? Backstage::checked(*policy_, shown, block.offer) : shown;
    for (Index first = 0; first < n; first += step) {
      const Rounds some = all.segment(first, step);
      play_rounds(at_once ? some : Backstage::checked(*policy_, some, block.offer), first, block);
    }
    block_rounds_ =
        rounds_a_block(shown.arms, std::min(kBlockRows, policy_->longest_batch() - delay_));
    left -= n;
  }
}

IVBANDIT_INLINE void PolicyPlayer::play_rounds(const Rounds& rounds, Index first, Block& block) {
  const Scenes& scenes = block.scenes;
  const bool continuous = !rounds.interval.empty();
  Backstage::decide_unbooked(*policy_, rounds, length(outcomes_), block.probabilities, block.draws);
  block.arms.clear();
  for (const Draw& draw : block.draws) {
    block.arms.push_back(continuous ? nearest_arm({scenes.interval(0, 0), scenes.interval(0, 1)},
                                                  scenes.means.cols(), draw.within[0])
                                    : draw.arm);
  }
  Rounds listed = scenes.rounds().segment(first, rounds.size);
  if (continuous) listed.actions = scenes.actions;
  if (!listed.unit_cost.empty())
    listed.value = MatrixView(scenes.value).middle_rows(first, rounds.size);
  estimate_chosen(listed, block);
  Index delivered = 0;
  for (Index i = 0; i < rounds.size; ++i) {
    const Index arm = block.arms[i];
    if (run_->records_arms) run_->arms.push_back(arm);
    const Span<double> probabilities(&block.probabilities[i * rounds.arms], rounds.arms);
    RewardedRound round{block.draws[i].played(rounds, i, probabilities)};
    round.reward = run_->instance->reward(scenes, first + i, arm);
    round.taken =
        scenes.taken.size() > 0 && !continuous ? scenes.taken(first + i, arm) : round.chosen;
    Ledger::check_taken(round, false);
    run_->tally.add(MatrixView(scenes.means).row(first + i), listed.values_of(i), arm,
                    block.estimates[i], round.reward);
    if (deliver(round, i > 0 && rounds.share_actions() && !continuous)) ++delivered;
  }
  if (delivered > 1) Backstage::finish_batch(*policy_);
}

IVBANDIT_INLINE bool PolicyPlayer::deliver(const RewardedRound& round, bool same_menu) {
  if (delay_ == 0) {
    Backstage::learn_unbooked(*policy_, round);
    return true;
  }
  if (!delayed_) delayed_.emplace(Backstage::layout(*policy_));
  delayed_->add(round, same_menu);
  outcomes_.push_back({round.taken, round.reward});
  if (delayed_->size() <= delay_) return false;
  const Index slot = delayed_->slot_of(delayed_->issued() - delayed_->size());
  const Outcome due = outcomes_.front();
  Backstage::learn_unbooked(*policy_, {(*delayed_)[slot], due.taken, due.reward});
  outcomes_.pop_front();
  delayed_->close(slot);
  delayed_->tidy();
  return true;
}

IVBANDIT_INLINE void PolicyPlayer::estimate_chosen(const Rounds& rounds, Block& block) const {
  block.estimates.resize(rounds.size);
  block.measured.clear();
  block.contexts.clear();
  block.actions.clear();
  run_->tally.each_wanting_error(rounds.size, [&](Index i) {
    block.measured.push_back(i);
    block.contexts.append(rounds.context(i));
    block.actions.append(rounds.menu(i)[block.arms[i]]);
  });
  Rounds chosen;
  chosen.size = length(block.measured);
  if (chosen.size == 0) return;
  chosen.arms = 1;
  chosen.contexts = {block.contexts.data(), chosen.size, rounds.contexts.cols()};
  chosen.actions = {block.actions.data(), chosen.size, rounds.action_columns()};
  const RowMatrix estimates = policy_->predict_batch(chosen);
  for (Index k = 0; k < chosen.size; ++k) block.estimates[block.measured[k]] = estimates(k, 0);
}

}  // namespace ivbandit::detail
