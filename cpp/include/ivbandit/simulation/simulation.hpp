// Many runs of one policy in one environment, advanced together an epoch at a time.
#pragma once

#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "ivbandit/envs/world.hpp"
#include "ivbandit/policies/policy.hpp"

namespace ivbandit {

struct SimulationOptions {
  std::vector<Index>
      checkpoints;  // The rounds after which regret is kept. The last is the horizon.
  std::uint64_t seed = 0;
  Index first_run = 0;  // Run r is the same whichever simulation holds it.
  Index runs = 1;
};

// The loop is:  while (!done()) { play(); end_epochs(); }
class Simulation {
 public:
  Simulation(const Environment& environment, const Policy& policy, SimulationOptions options)
      : checkpoints_(std::move(options.checkpoints)) {
    detail::require(options.runs > 0, "runs must be at least 1, got ", options.runs);
    detail::require(!checkpoints_.empty() && checkpoints_.front() > 0 &&
                        std::adjacent_find(checkpoints_.begin(), checkpoints_.end(),
                                           std::greater_equal<>()) == checkpoints_.end(),
                    "checkpoints must be positive and increasing");
    regret_.setZero(options.runs, detail::length(checkpoints_));
    for (Index r = 0; r < options.runs; ++r) {
      const std::uint64_t seed = detail::child_seed(options.seed, options.first_run + r);
      runs_.push_back({environment.world(detail::child_seed(seed, 0)),
                       policy.fresh(detail::child_seed(seed, 1))});
    }
  }

  // Plays every run to the end of its epoch, or for `most` rounds if that is sooner.
  void play(Index most = limits::kRounds, const Execution& execution = {}) {
    detail::parallel_for(execution, detail::length(runs_), [&](Index r, const Execution& inner) {
      Run& run = runs_[r];
      Batch batch;
      Index left = std::min({most, run.policy->rounds_left(), horizon() - run.played});
      while (left > 0) {
        inner.checkpoint();
        const Index n = std::min(left, run.batch_rounds);
        play_batch(run, n, batch, regret_.row(r).data());
        left -= n;
      }
    });
  }

  // Ends the epoch of every unfinished run that is due.
  void end_epochs(const Execution& execution = {}) {
    detail::parallel_for(execution, detail::length(runs_), [&](Index r, const Execution& inner) {
      Policy& policy = *runs_[r].policy;
      if (policy.epoch_due() && runs_[r].played < horizon()) policy.end_epoch(inner);
    });
  }

  // Over all runs.
  Index rounds_played() const {
    Index total = 0;
    for (const Run& run : runs_) total += run.played;
    return total;
  }
  bool done() const { return rounds_played() == horizon() * detail::length(runs_); }

  // (runs, checkpoints): the sum so far of  max_a value(a) f(a) - value(chosen) f(chosen).
  const RowMatrix& regret() const { return regret_; }

 private:
  struct Run {
    std::unique_ptr<World> world;
    std::unique_ptr<Policy> policy;
    Index played = 0;
    Index next_checkpoint = 0;
    Index batch_rounds = 1;  // Until the number of arms is known.
    double regret = 0;
  };

  struct Batch {
    Scenes scenes;
    Decisions decisions;
    std::vector<Index> ids;
    std::vector<Index> taken;
    std::vector<double> rewards;
  };

  Index horizon() const { return checkpoints_.back(); }

  void play_batch(Run& run, Index n, Batch& batch, double* curve) const {
    auto& [scenes, decisions, ids, taken, rewards] = batch;
    run.world->draw(n, scenes);
    const Rounds rounds = scenes.rounds();
    run.batch_rounds = std::clamp<Index>(16'384 / rounds.arms, 1, detail::kBlockRows);
    run.batch_rounds = std::min(run.batch_rounds, run.policy->max_pending());
    run.policy->choose(rounds, decisions);
    ids.resize(n);
    std::iota(ids.begin(), ids.end(), decisions.first_id);
    rewards.resize(n);
    taken.resize(scenes.taken.rows());
    for (Index i = 0; i < n; ++i) {
      const Index arm = decisions.arms[i];
      rewards[i] = scenes.rewards(i, arm);
      if (!taken.empty()) taken[i] = scenes.taken(i, arm);
      double best = -kInfinity;
      for (Index a = 0; a < rounds.arms; ++a) {
        best = std::max(best, rounds.value(i, a) * scenes.means(i, a));
      }
      run.regret += best - rounds.value(i, arm) * scenes.means(i, arm);
      if (++run.played == checkpoints_[run.next_checkpoint]) {
        curve[run.next_checkpoint++] = run.regret;
      }
    }
    run.policy->observe(ids, rewards, taken);
  }

  std::vector<Index> checkpoints_;
  std::vector<Run> runs_;
  RowMatrix regret_;
};

}  // namespace ivbandit
