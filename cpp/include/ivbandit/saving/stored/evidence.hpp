// How a learner's evidence is saved. Each object has its settings already, from the options.
#pragma once

#include "ivbandit/learning/evidence.hpp"
#include "ivbandit/saving/stored/models.hpp"

namespace ivbandit::detail {

// Its roles must be set.
template <>
struct Stored<NoiseFeatures> {
  static void transfer(Archive& archive, NoiseFeatures& noise) {
    const Roles& roles = noise.roles;
    archive("controls", noise.controls)("duals", noise.duals);
    archive.check((noise.controls != nullptr) == roles.confounded_context &&
                  (noise.duals != nullptr) == (roles.confounded_context || roles.confounded_arms));
    if (noise.controls) check_learnable(archive, noise.controls, roles.control_columns(), true);
    if (noise.duals) check_learnable(archive, noise.duals, roles.dual_columns(), true);
  }
};

template <>
struct Stored<RoundSums> {
  static void transfer(Archive& archive, RoundSums& sums, const Roles& roles, double retention) {
    RoundFeatures& features = sums.features_;
    if (archive.loading()) features.noise.roles = roles;
    if (archive.loading()) sums.retention_ = retention;
    archive("primal", features.primal)("noise", features.noise)("noncompliance",
                                                                features.noncompliance);
    archive("played", sums.played_)("offered", sums.offered_)("rounds", sums.rounds_);
    check_learnable(archive, features.primal, roles.layout.inputs(), true);
    const Blocks blocks = features.blocks();
    const Index offered = roles.confounded_arms ? blocks.duals + blocks.taken : 0;
    archive.check_shape(sums.played_.scatter(), blocks.size(), blocks.size());
    archive.check_shape(sums.offered_.scatter(), offered, roles.confounded_arms ? blocks.duals : 0);
    archive.check(!(features.noncompliance && roles.confounded_arms));
  }
};

template <>
struct Stored<RoundEvidence> {
  static void transfer(Archive& archive, RoundEvidence& rounds) {
    archive("history", rounds.history_).count("rewards", rounds.rewards_);
    archive.count("unsummed", rounds.unsummed_).count("summed_at", rounds.summed_at_);
    archive.count("tested_at", rounds.tested_at_)("noncompliance", rounds.noncompliance_);
    bool summed = rounds.sums_.has_value();
    archive("controls_rejected", rounds.controls_rejected_)("summed", summed);
    if (summed) {
      RoundSums& sums = archive.loading() ? rounds.sums_.emplace() : *rounds.sums_;
      archive.record("sums", [&] {
        Stored<RoundSums>::transfer(archive, sums, rounds.roles_, rounds.retention_);
      });
    }
    const Index kept = rounds.history_.size();
    archive.check((rounds.rewards_ == 0) == (kept == 0) && rounds.unsummed_ <= kept);
    archive.check(summed ? kept > 0 : rounds.history_.complete());
    archive.check(!(rounds.noncompliance_ && rounds.roles_.confounded_arms));
  }
};

template <>
struct Stored<LogEvidence> {
  static void transfer(Archive& archive, LogEvidence& log) {
    archive("settings", log.settings_)("kept", log.kept_).count("rank", log.rank_);
    const Sample rows = log.kept_.view();
    Stored<FeatureSolver>::transfer_tuned(archive, log.design_, log.sums_, rows);
    if (!archive.loading()) return;
    archive.check(rows.size() > 0 && log.rank_ <= kTunedRank && !log.settings_.lambda_primal);
    if (log.settings_.kernel) log.settings_.kernel->check(rows.X.cols());
    if (log.settings_.dual_kernel) log.settings_.dual_kernel->check(rows.Z.cols());
  }
};

template <>
struct Stored<Tallies> {
  static void transfer(Archive& archive, Tallies& tallies) {
    archive("points", tallies.points_)("counts", tallies.counts_)("sums", tallies.sums_);
    archive("summary", tallies.summary_)("summary_slope", tallies.summary_slope_);
    archive.check(length(tallies.counts_) == tallies.size() &&
                  length(tallies.sums_) == tallies.size());
    archive.check_shape(tallies.summary_, tallies.summary_slope_.size(),
                        tallies.summary_slope_.size());
  }

  static Index summarised_coefficients(const Tallies& tallies) { return tallies.summary_.rows(); }
};

template <>
struct Stored<LikelihoodEvidence> {
  static void transfer(Archive& archive, LikelihoodEvidence& likelihood) {
    RewardSummary& rewards = likelihood.summary_;
    archive("tallies", likelihood.tallies_).count("rewards", likelihood.rewards_);
    archive("reward_count", rewards.count)("reward_mean", rewards.mean);
    archive("reward_squares", rewards.squares)("newest_weight", likelihood.newest_weight_);
    archive("origin", likelihood.origin_)("offered", likelihood.offered_);
  }
};

template <>
struct Stored<Evidence> {
  // `columns` are those of [context, action], and 0 before the first round or log.
  static void transfer(Archive& archive, Evidence& evidence, Index columns) {
    if (auto& rounds = evidence.rounds) {
      archive("rounds", *rounds)("log", evidence.log);
      archive.check(rounds->rewards() == 0 || rounds->roles().layout.action > 0);
    }
    if (auto& likelihood = evidence.likelihood) {
      archive("likelihood", *likelihood);
      archive.check(likelihood->tallies().points().cols() == columns &&
                    likelihood->offered().cols() == columns);
      archive.check(columns > 0 ||
                    (likelihood->rewards() == 0 && likelihood->tallies().size() == 0));
    }
    if (const auto& log = evidence.log) {
      archive.check(log->design().primal == evidence.features() && columns > 0 &&
                    log->kept().view().X.cols() == columns);
    }
  }
};

}  // namespace ivbandit::detail
