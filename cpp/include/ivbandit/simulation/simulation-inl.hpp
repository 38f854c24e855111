#pragma once

#include "ivbandit/simulation/simulation.hpp"

namespace ivbandit {

IVBANDIT_INLINE Simulation::Simulation(const World& world, const Policy& policy,
                                       const SimulationOptions& options)
    : delay_(options.delay), record_arms_(options.record_arms) {
  detail::require(delay_ >= 0 && delay_ < policy.longest_batch(), "delay must be from 0 to ",
                  policy.longest_batch() - 1, ", beyond which the policy's decisions expire, got ",
                  delay_);
  detail::require(options.runs > 0, "runs must be at least 1, got ", options.runs);
  for (Index r = 0; r < options.runs; ++r) {
    const detail::RunSeeds seeds(options.seed, options.first_run + r);
    runs_.push_back({world.instance(seeds.instance), policy.branch(seeds.policy),
                     detail::Tally(options.checkpoints)});
  }
}

IVBANDIT_INLINE void Simulation::play(Index most, const Execution& execution) {
  detail::parallel_for(execution, detail::length(runs_), [&](Index r, const Execution& inner) {
    auto& batch = detail::per_thread<Batch>();
    Run& run = runs_[r];
    if (!run.policy) return;
    if (!run.started) start(run, inner);
    Index left = std::min({most, run.policy->rounds_left(), run.tally.rounds_left()});
    while (left > 0) {
      inner.checkpoint();
      const Index n = std::min(left, run.batch_rounds);
      batch.scenes.forget_options();
      run.instance->draw(n, batch.scenes);
      const Index step = run.policy->learns_every_round() ? 1 : n;
      for (Index first = 0; first < n; first += step) play_rounds(run, first, step, batch);
      run.batch_rounds =
          std::clamp<Index>(16'384 / batch.scenes.means.cols(), 1,
                            std::min(detail::kBlockRows, run.policy->longest_batch() - delay_));
      left -= n;
    }
    if (run.tally.rounds_left() == 0) run.policy.reset();  // The next run may use its memory.
  });
}

IVBANDIT_INLINE void Simulation::end_epochs(const Execution& execution) {
  detail::parallel_for(execution, detail::length(runs_), [&](Index r, const Execution& inner) {
    const auto& policy = runs_[r].policy;
    if (policy && policy->epoch_due()) policy->end_epoch(inner);
  });
}

IVBANDIT_INLINE bool Simulation::done() const {
  return std::all_of(runs_.begin(), runs_.end(),
                     [](const Run& run) { return run.tally.rounds_left() == 0; });
}

IVBANDIT_INLINE void Simulation::choose_nearest_arms(Run& run, const Rounds& rounds, Batch& batch) {
  const Scenes& scenes = batch.scenes;
  const Interval interval(scenes.interval(0, 0), scenes.interval(0, 1));
  run.policy->choose_batch(rounds, batch.drawn);
  batch.decisions.first_id = batch.drawn.first_id;
  batch.decisions.arms.clear();
  for (const double action : batch.drawn.actions)
    batch.decisions.arms.push_back(detail::nearest_arm(interval, scenes.means.cols(), action));
}

IVBANDIT_INLINE void Simulation::play_rounds(Run& run, Index first, Index n, Batch& batch) const {
  const Scenes& scenes = batch.scenes;
  const Rounds rounds = scenes.rounds().segment(first, n);
  const bool continuous = !rounds.interval.empty();
  if (continuous) choose_nearest_arms(run, rounds, batch);
  if (!continuous) run.policy->choose_batch(rounds, batch.decisions);
  Rounds listed = rounds;
  listed.actions = continuous ? MatrixView(scenes.actions) : rounds.actions;
  if (!rounds.unit_cost.empty()) listed.value = MatrixView(scenes.value).middle_rows(first, n);
  estimate_chosen(run, listed, batch);
  for (Index i = 0; i < n; ++i) {
    const Index arm = batch.decisions.arms[i];
    if (record_arms_) run.arms.push_back(arm);
    const double reward = run.instance->reward(scenes, first + i, arm);
    run.on_the_way.push_back({batch.decisions.first_id + i, reward,
                              scenes.taken.size() > 0 ? scenes.taken(first + i, arm) : arm});
    run.tally.add(MatrixView(scenes.means).row(first + i), listed.values_of(i), arm,
                  batch.estimates[i], reward);
  }
  batch.ids.clear();
  batch.rewards.clear();
  batch.taken.clear();
  for (; detail::length(run.on_the_way) > delay_; run.on_the_way.pop_front()) {
    const auto [id, reward, taken] = run.on_the_way.front();
    batch.ids.push_back(id);
    batch.rewards.push_back(reward);
    if (!continuous) batch.taken.push_back(taken);
  }
  run.policy->observe_batch(batch.ids, batch.rewards, batch.taken);
}

IVBANDIT_INLINE void Simulation::estimate_chosen(const Run& run, const Rounds& rounds,
                                                 Batch& batch) {
  batch.estimates.resize(rounds.size);
  batch.measured.clear();
  batch.contexts.clear();
  batch.actions.clear();
  run.tally.each_wanting_error(rounds.size, [&](Index i) {
    batch.measured.push_back(i);
    batch.contexts.append(rounds.context(i));
    batch.actions.append(rounds.menu(i)[batch.decisions.arms[i]]);
  });
  Rounds chosen;
  chosen.size = detail::length(batch.measured);
  if (chosen.size == 0) return;
  chosen.arms = 1;
  chosen.contexts = {batch.contexts.data(), chosen.size, rounds.contexts.cols()};
  chosen.actions = {batch.actions.data(), chosen.size, rounds.action_columns()};
  const RowMatrix estimates = run.policy->predict_batch(chosen);
  for (Index k = 0; k < chosen.size; ++k) batch.estimates[batch.measured[k]] = estimates(k, 0);
}

}  // namespace ivbandit
