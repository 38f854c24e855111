// How whole rounds and logs are saved. They have been built from their settings and their inputs.
#pragma once

#include "ivbandit/evidence/rounds/round_evidence.hpp"
#include "ivbandit/saving/stored/posterior.hpp"

namespace ivbandit::detail {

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
    const RowParts parts = features.parts();
    const Index offered = roles.confounded_arms ? parts.duals + parts.taken : 0;
    archive.check_shape(sums.played_.scatter(), parts.size(), parts.size());
    archive.check_shape(sums.offered_.scatter(), offered, roles.confounded_arms ? parts.duals : 0);
    archive.check(!(features.noncompliance && roles.confounded_arms));
  }
};

template <>
struct Stored<RoundRecord> {
  static void transfer(Archive& archive, RoundRecord& rounds) {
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
    archive.check(rounds.rewards_ == 0 || rounds.roles_.layout.action > 0);
  }
};

template <>
struct Stored<LogEvidence> {
  static void transfer(Archive& archive, LogEvidence& log) {
    archive("settings", log.settings_)("kept", log.kept_).count("rank", log.rank_);
    archive.if_present("spare", log.spare_, log.spare_ > 0);
    const Sample rows = log.kept_.view();
    Stored<FeatureSolver>::transfer_tuned(archive, log.design_, log.sums_, rows);
    if (!archive.loading()) return;
    archive.check(rows.size() > 0 && log.rank_ <= kTunedRank && !log.settings_.lambda_primal);
    if (log.settings_.kernel) log.settings_.kernel->check(rows.X.cols());
    if (log.settings_.dual_kernel) log.settings_.dual_kernel->check(rows.Z.cols());
  }
};

template <>
struct Stored<UsedColumns> {
  static void transfer(Archive& archive, UsedColumns& used) {
    if (archive.loading()) used.spare_.clear();
    archive.if_present("spare_columns", used.spare_, used.spare() > 0)
        .check_below(used.spare_, used.columns_);
    archive.check(std::is_sorted(used.spare_.begin(), used.spare_.end()));
  }
};

template <>
struct Stored<Belief> {
  static void transfer(Archive& archive, Belief& belief) {
    archive("points", belief.points)("means", belief.means)("roots", belief.roots);
    archive("surprises", belief.surprises)("loadings", belief.loadings)("targets", belief.targets);
    archive("noise", belief.noise)("rewards", belief.rewards)("signs", belief.signs);
    const Index n = belief.points.rows();
    archive.check(n > 0 && belief.means.size() == n && belief.roots.size() == n &&
                  belief.surprises.size() == n && belief.rewards.count > 0);
    archive.check(belief.loadings.rows() <= n && belief.loadings.cols() == belief.targets.size());
  }
};

template <>
struct Stored<PastEvidence> {
  static void transfer(Archive& archive, PastEvidence& past, const FeaturesPtr& features,
                       Index columns) {
    archive("logs", past.logs_)("belief", past.belief_);
    archive.check(!past.belief_ || past.belief_->points.cols() == columns);
    for (const LogEvidence& log : past.logs_)
      archive.check(log.design().primal == features && log.kept().view().X.cols() == columns);
  }
};

template <>
struct Stored<LinkedRounds> {
  static void transfer(Archive& archive, LinkedRounds& linked, Posterior& posterior,
                       Index columns) {
    archive("signs", linked.signs_)("regression", linked.regression_)("long_logs",
                                                                      linked.long_logs_);
    archive.count("expanded_at", linked.expanded_at_).count("chosen_at", linked.chosen_at_);
    archive.count("logged_rows", linked.logged_rows_);
    for (const auto& [place, log] : linked.long_logs_) {
      Stored<LinkedStream>::check(archive, log, columns);
      archive.check(!linked.regression_ ||
                    same_features(log.regression().features, linked.regression_->features));
    }
    if (!linked.regression_) return;
    archive("past", linked.past_)("older", linked.older_)("live", linked.live_)("has_older",
                                                                                linked.has_older_);
    for (const Matrix* information : {&linked.past_, &linked.older_, &linked.live_})
      Stored<LinkedRegression>::check(archive, *linked.regression_, *information, columns);
    std::optional<Vector> variances;
    if (archive("unsolved", variances); variances)
      solve_version_2(archive, linked, *variances, posterior);
  }

  // Version 2 stored no posterior under a link, but the trust in its log and the variances by which
  // that was weighed.
  static void solve_version_2(const Archive& archive, const LinkedRounds& linked,
                              const Vector& variances, Posterior& posterior) {
    const std::optional<Trust> trust = posterior.trust;
    archive.check(!trust || variances.size() + 1 == linked.live_.rows());
    Model model = linked.regression_->model(
        linked.live_ + trust.value_or(Trust()).tempered(linked.past_, variances, {}));
    posterior = {};
    posterior.features = linked.regression_->features;
    posterior.response() = linked.regression_->response;
    ModelFit fit = solve(model, {kTuning.second_stage_steps});
    posterior.adopt(model, fit);
    posterior.trust = trust;
  }
};

template <>
struct Stored<RoundEvidence> {
  static void transfer(Archive& archive, RoundEvidence& evidence, Posterior& posterior) {
    const Index columns = evidence.columns_;
    const RoundRecord& live = evidence.live_;
    archive("record", evidence.live_)("features", evidence.features_);
    if (evidence.features_) check_learnable(archive, evidence.features_, columns, true);
    archive.check(!live.sums() || live.sums()->features().primal == evidence.features_);
    Stored<UsedColumns>::transfer(archive, evidence.used_);
    archive.if_present("unread", evidence.unread_, evidence.unread_ > 0);
    Stored<PastEvidence>::transfer(archive, evidence.past_, evidence.features_, columns);
    Stored<KernelChoice>::transfer(archive, evidence.choice_, columns);
    Stored<Variances>::transfer(archive, evidence.variances_);
    archive.if_present("errors", evidence.errors_);
    bool may_link = evidence.linked_.has_value();
    archive("may_link", may_link).check(!may_link || evidence.linked_);
    if (!may_link) evidence.linked_.reset();
    if (may_link)
      archive.record("linked", [&] {
        Stored<LinkedRounds>::transfer(archive, *evidence.linked_, posterior, columns);
      });
    Stored<Posterior>::check(archive, posterior, columns, true);
  }
};

}  // namespace ivbandit::detail
