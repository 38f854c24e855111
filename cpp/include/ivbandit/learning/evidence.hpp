// All that a learner has been told, and the model that those sources make together.
#pragma once

#include <optional>

#include "ivbandit/evidence/points/likelihood_evidence.hpp"
#include "ivbandit/evidence/rounds/log_evidence.hpp"
#include "ivbandit/evidence/rounds/round_evidence.hpp"
#include "ivbandit/evidence/rounds/round_sources.hpp"

namespace ivbandit::detail {

// The prior of [level, beta]. The level multiplies a feature of the size `constant`.
struct Prior {
  double constant = 1;
  Variance level = kPriors.level;
  std::optional<Variance> amplitude = {};  // Of all features. Empty: one for each of their groups.
};

// A model whose coefficients are theta, for rewards in these units.
struct Problem {
  Model model;
  Coefficients theta;
  RewardUnits units;

  // Standard units do not exist until two rewards differ.
  bool solvable() const { return units.deviation > 0; }
};

// Live rounds go to whichever of `rounds` and `likelihood` is present.
struct Evidence {
  std::optional<RoundEvidence> rounds;
  std::optional<LikelihoodEvidence> likelihood;
  std::optional<LogEvidence> log;

  Index live_rows() const { return rounds ? rounds->rewards() : likelihood->rewards(); }
  Index rows() const { return live_rows() + (log ? log->kept().seen() : 0); }

  // Whether every row is still kept, so that any features could be fitted exactly.
  bool complete() const {
    return (!rounds || rounds->history().complete()) && (!log || log->kept().complete()) &&
           (!likelihood || likelihood->tallies().complete());
  }

  // Whether the next round needs make_room first.
  bool full() const { return rounds ? rounds->history().full() : likelihood->tallies().full(); }

  void make_room(const Posterior& posterior) {
    if (rounds) rounds->catch_up();
    if (likelihood) likelihood->make_room(posterior);
  }

  void catch_up() {
    if (rounds) rounds->catch_up();
    if (likelihood) likelihood->catch_up();
  }

  // The features of f that the sums are over. Null if there are no sums.
  FeaturesPtr features() const {
    if (rounds && rounds->sums()) return rounds->sums()->features().primal;
    return log ? log->design().primal : nullptr;
  }

  // Moves all sums to these features. Nothing changes if it throws.
  void rebase(const FeaturesPtr& features, const Execution& execution);

  // Up to `count` inputs each: of arms on offer, of arms played, and from the log.
  Matrix offered(Index count) const;
  Matrix played(Index count) const {
    return rounds ? rounds->played(count) : spread_sample(likelihood->tallies().points(), count);
  }
  Matrix logged(Index count, Index columns) const;

  // Empty if there is too little to tune on, or if the log, which tunes itself, is the larger.
  std::optional<TuningProblem> tuning_problem(const Posterior& posterior) const {
    if (2 * live_rows() <= rows()) return {};
    return rounds ? rounds->tuning_problem() : likelihood->tuning_problem(posterior);
  }

  // The live rounds must have caught up. `corrected` is as in nuisance_priors.
  Problem problem(const Features& features, const Prior& prior, bool corrected,
                  const Execution& execution, Regressor regressor = Regressor::kTaken);

 private:
  // A log tells of f. If a share s of offers is declined, it misses what offers earn by about s
  // deviations of the reward, and so is worth no more than 1 / s^2 rows.
  double trust_of_offers() const {
    const double share = rounds->declined_share();
    return 1 / (1 + share * share * static_cast<double>(log->kept().seen()));
  }

  // The pooled mean and deviation of the rewards. A likelihood has units of its own.
  RewardUnits units(const RoundSums* sums, const Execution& execution);
};

}  // namespace ivbandit::detail
