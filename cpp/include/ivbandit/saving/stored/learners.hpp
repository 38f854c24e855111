// How learners are saved. Each has been built from its options and started.
#pragma once

#include "ivbandit/learning/guarded_learners.hpp"
#include "ivbandit/learning/published_learner.hpp"
#include "ivbandit/saving/stored/point_evidence.hpp"
#include "ivbandit/saving/stored/round_evidence.hpp"
#include "ivbandit/saving/stored/row_evidence.hpp"

namespace ivbandit::detail {

template <>
struct Stored<NoLearner> {
  static void sections(Archive& /*archive*/, NoLearner& /*learner*/, const Layout& /*layout*/,
                       bool /*playing*/) {}
};

template <>
struct Stored<PublishedLearner> {
  static void sections(Archive& archive, PublishedLearner& learner, const Layout& layout,
                       bool playing) {
    archive.section("evidence", 1, [&] {
      archive.count("epoch", learner.epoch_)("rows", learner.rows_)("sums", learner.sums_);
    });
    const Sample rows = learner.rows_.view();
    archive.check(playing
                      ? rows.X.cols() == layout.inputs() && rows.Z.cols() == 1 + layout.instrument
                      : !learner.sums_ && rows.size() == 0);
    archive.check(rows.sample_weight.empty());
    if (learner.sums_) Stored<FeatureSolver>::check(archive, *learner.sums_, rows);
    Posterior& posterior = learner.posterior_;
    archive.section("posterior", 1, [&] { Stored<Posterior>::transfer(archive, posterior); });
    if (posterior.empty()) return;
    archive.check(layout.action > 0 && !posterior.has_errors());
    check_reads(archive, posterior.features->map(), layout.inputs());
  }
};

template <typename Fixed>
void transfer_table(Archive& archive, const char* name, Fixed& fixed) {
  Matrix values = fixed;
  archive(name, values).check_shape(values, fixed.rows(), fixed.cols());
  if (archive.loading()) fixed = values;
}

template <>
struct Stored<LullWatch> {
  static void transfer(Archive& archive, LullWatch& watch) {
    archive("run_value", watch.run_value_)("run_length", watch.run_length_);
    archive("value", watch.value_)("length", watch.length_)("since", watch.since_);
    archive("was_first", watch.was_first_);
    archive.check(watch.since_ >= 0 && watch.length_ <= static_cast<double>(limits::kRounds));
    transfer_table(archive, "run", watch.run_);
    transfer_table(archive, "lull", watch.lull_);
    transfer_table(archive, "later", watch.later_);
    transfer_table(archive, "counted", watch.counted_);
  }
};

template <>
struct Stored<Adaptation> {
  static void transfer(Archive& archive, Adaptation& adaptation) {
    archive("has_changed", adaptation.has_changed).count("since", adaptation.since);
    archive("half_life", adaptation.half_life).check(adaptation.half_life >= 1);
  }
};

template <>
struct Stored<Change> {
  static void transfer(Archive& archive, Change& change) {
    archive.count("began", change.began)
        .count("noticed", change.noticed)("half_life", change.half_life);
  }
};

template <>
struct Stored<ChangeWatch> {
  static void transfer(Archive& archive, ChangeWatch& watch) {
    Index streams = length(watch.streams_);
    archive("half_life", watch.half_life_)("clock", watch.clock_)("verdict", watch.verdict_);
    archive.count("streams", streams)
        .check(streams <= ChangeWatch::kStreams && watch.half_life_ >= 1);
    archive.check(watch.clock_ >= 0 && watch.clock_ <= static_cast<double>(limits::kRounds));
    archive("reach", watch.reach_)("reached_squares", watch.reached_squares_);
    transfer_table(archive, "scores", watch.scores_);
    transfer(archive, watch.stakes_, watch.clock_);
    if (archive.loading()) watch.streams_.resize(streams);
    for (Index s = 0; s < streams; ++s) {
      ChangeWatch::Stream& stream = watch.streams_[s];
      archive.record(std::to_string(s).c_str(), [&] {
        archive("count", stream.count)("last", stream.last)("excess", stream.excess)("weight",
                                                                                     stream.weight);

        transfer_table(archive, "means", stream.means);
        transfer_table(archive, "variances", stream.variances);
        transfer_table(archive, "weights", stream.weights);
        transfer_table(archive, "offsets", stream.offsets);
        transfer(archive, stream.stakes, watch.clock_);
      });
    }
  }

  static void transfer(Archive& archive, ChangeWatch::Stakes& stakes, double clock) {
    transfer_table(archive, "stakes", stakes.values);
    transfer_table(archive, "starts", stakes.starts);
    archive.check((stakes.starts >= 0 && stakes.starts <= clock).all());
  }
};

template <>
struct Stored<Learner> {
  static void transfer(Archive& archive, Learner& learner) {
    Posterior& posterior = learner.posterior_;
    const Index columns = learner.plan_.inputs.layout.layout.inputs();
    auto* rounds = std::get_if<RoundEvidence>(&learner.evidence_);
    auto* points = std::get_if<PointEvidence>(&learner.evidence_);
    auto* rows = std::get_if<RowEvidence>(&learner.evidence_);
    const Roles roles = rounds != nullptr ? rounds->live().roles() : Roles();
    archive.record("posterior", [&] { Stored<Posterior>::transfer(archive, posterior, roles); });
    archive.record("evidence", [&] {
      if (rounds != nullptr) Stored<RoundEvidence>::transfer(archive, *rounds, posterior);
      if (points != nullptr) Stored<PointEvidence>::transfer(archive, *points, posterior, columns);
      if (rows != nullptr) Stored<RowEvidence>::transfer(archive, *rows, posterior);
    });
    if (archive("explored", learner.explored_); learner.explored_) {
      archive.check(roles.confounded_arms && !learner.explored_->empty());
      Stored<Posterior>::check(archive, *learner.explored_, columns, true);
    }

    archive.if_present("watch", learner.watch_, learner.plan_.watches);

    // The work of a task so far is not saved, as it can be done again.
    archive("owes_refit", learner.owes_refit_)("owes_room", learner.owes_room_);
    if (!learner.is_busy()) return;
    archive.count("slices", learner.slices_)("held", learner.held_);
    archive.if_present("held_keys", learner.held_keys_);
    const Index held = length(learner.held_) / learner.held_columns();
    if (archive.loading() && learner.held_keys_.empty()) learner.held_keys_.resize(2 * held);
    archive.check(length(learner.held_keys_) == 2 * held);
    for (Index i = 0; i < held; ++i)
      archive.check(Pairs::are_sound(learner.held_keys_[2 * i]) &&
                    Menu::are_sound(learner.held_keys_[2 * i + 1],
                                    learner.plan_.inputs.layout.layout.action));
    archive.check(rows != nullptr && !posterior.empty() && rows->record().kept().size() > 1 &&
                  length(learner.held_) % learner.held_columns() == 0);
    for (const double value : learner.held_) archive.check(std::abs(value) <= kLargestValue);
  }
};

template <>
struct Stored<Learners> {
  static Index rewards_of(const Learner& learner) {
    if (const auto* rows = learner.evidence<RowEvidence>()) return rows->record().live_rewards();
    const auto* rounds = learner.evidence<RoundEvidence>();
    return rounds != nullptr ? rounds->live().rewards() : learner.evidence<PointEvidence>()->rows();
  }

  static void sections(Archive& archive, Learners& learners, const Layout& layout, bool playing) {
    Profile profile = archive.loading() ? Profile{layout, playing} : learners.profile_;
    Index tested_at = learners.tested_at_;
    LearnerSettings settings = learners.settings_;
    if (settings.notices_change && (!archive.loading() || archive.has_section("half_life")))
      archive.section("half_life", 1,
                      [&] { archive("found", settings.half_life).check(settings.half_life >= 1); });
    archive.section("profile", 1, [&] {
      archive("dose", profile.layout.dose)("has_log", profile.has_log)("has_logged_doses",
                                                                       profile.has_logged_doses);
      archive("has_confounded_log", profile.has_confounded_log)("needs_kernel",
                                                                profile.needs_kernel);
      archive("has_declined_offers", profile.has_declined_offers)("arms_differ",
                                                                  profile.arms_differ);
      archive.count("tested_at", tested_at);
    });
    if (archive.loading()) {
      archive.check(layout.action == 1 || !(profile.layout.dose || profile.has_logged_doses));
      archive.check(learners.settings_.uses_instruments() ||
                    !(profile.has_declined_offers || profile.arms_differ));
      if (!playing)
        profile.layout = {layout.context, layout.action, 0, false, false, layout.has_records};
      if (layout.action > 0) learners.settings_.check_inputs(layout);
      learners = Learners(settings, profile);
      learners.tested_at_ = tested_at;
    }
    const bool is_uncounted = archive.loading() && !archive.has_section("changes");
    if (!is_uncounted) {
      archive.section("changes", 1, [&] {
        archive("found", learners.changes_)
            .count("rewards", learners.rewards_)
            .count("refitted_at", learners.refitted_at_);
      });
    }
    archive.section("effects", 1, [&] { Stored<Learner>::transfer(archive, learners.effects_); });
    if (is_uncounted) learners.rewards_ = learners.refitted_at_ = rewards_of(learners.effects_);
    if (learners.earnings_)
      archive.section("earnings", 1,
                      [&] { Stored<Learner>::transfer(archive, *learners.earnings_); });
  }
};

template <>
struct Stored<Fence> {
  static void transfer(Archive& archive, Fence& fence) {
    archive("range", static_cast<RewardRange&>(fence.range_))("held", fence.rounds_);
    archive.count("first_rewards", fence.first_rewards_)("may_restart", fence.may_restart_);
    archive.check(fence.first_rewards_ <= Fence::kFirstRewards);
  }
};

template <>
struct Stored<ArmRecord> {
  static void transfer(Archive& archive, ArmRecord& record) {
    archive("rewards", record.rewards)("trial_rewards", record.trial_rewards);
    if (archive.loading()) record.lifetime = record.rewards.count;
    archive.if_present("lifetime", record.lifetime)
        .if_present("lowest", record.lowest)
        .if_present("blanks", record.blanks)
        .if_present("last", record.last);
  }
};

template <>
struct Stored<ArmRecords> {
  static void transfer(Archive& archive, ArmRecords& records) {
    archive("arms", records.arms_)("values", records.values_.first)("rewards", records.rewards_);
    archive("repeats", records.repeats_)("squares", records.squares_);
    archive.if_present("clock", records.clock_)
        .check(records.clock_ >= 0 && records.clock_ <= limits::kRounds);
    archive.count("unaged", records.unaged_)
        .if_present("partial", records.partial_, records.partial_);
  }
};

template <>
struct Stored<CountLearner> {
  static void sections(Archive& archive, CountLearner& learner, const Layout& /*layout*/,
                       bool /*playing*/) {
    archive.section("evidence", 1, [&] { archive("records", learner.records_); });
  }
};

template <>
struct Stored<TwoStageLearner> {
  static void sections(Archive& archive, TwoStageLearner& learner, const Layout& /*layout*/,
                       bool /*playing*/) {
    const Index rows = learner.sums_.rows(), cols = learner.sums_.cols();
    bool fitted = !learner.posterior_.empty();
    archive.section("evidence", 1, [&] { archive("sums", learner.sums_)("fitted", fitted); });
    archive.check(learner.sums_.rows() == rows && learner.sums_.cols() == cols &&
                  (rows > 0 || !fitted));
    if (archive.loading() && fitted) learner.publish();
  }
};

template <>
struct Stored<GuardedLearners> {
  static void sections(Archive& archive, GuardedLearners& guarded, const Layout& layout,
                       bool playing) {
    Stored<Learners>::sections(archive, guarded.learners_, layout, playing);
    if (!guarded.settings().guarded) return;
    if (archive.loading() && !archive.has_section("guards")) return start_late(guarded);
    archive.section("guards", 2, [&] {
      if (guarded.fence_) archive("fence", *guarded.fence_);
      archive("records", guarded.records_)("published_records", guarded.published_);
      archive("met_wild_reward", guarded.met_wild_reward_);
      archive.if_present("lulls", guarded.lulls_, guarded.settings().notices_change);
    });
  }

  // Version 1 had no guards, so these never saw its rewards.
  static void start_late(GuardedLearners& guarded) {
    const Learner& learner = guarded.learners_.effects();
    require_whole(learner.evidence<RowEvidence>() == nullptr);
    if (guarded.fence_) guarded.fence_->forbid_restart();
    guarded.published_ = guarded.records_ = ArmRecords(Stored<Learners>::rewards_of(learner));
  }
};

}  // namespace ivbandit::detail
