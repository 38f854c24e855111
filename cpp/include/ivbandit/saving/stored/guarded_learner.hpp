// How the learner of IVBandit and GKBUCB is saved. It has been built from its options and started.
#pragma once

#include "ivbandit/learning/guarded_learner.hpp"
#include "ivbandit/saving/stored/arm_model.hpp"
#include "ivbandit/saving/stored/learners.hpp"

namespace ivbandit::detail {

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
  }
};

template <>
struct Stored<ArmRecords> {
  static void transfer(Archive& archive, ArmRecords& records) {
    archive("arms", records.arms_)("values", records.values_.first)("rewards", records.rewards_);
    archive("repeats", records.repeats_)("squares", records.squares_);
    archive.count("unaged", records.unaged_)
        .if_present("partial", records.partial_, records.partial_);
  }
};

template <>
struct Stored<LinkedLearner> {
  static void transfer(Archive& archive, LinkedLearner& learner, Index columns) {
    archive("signs", learner.signs_)("regression", learner.regression_);
    archive.count("fitted_at", learner.fitted_at_).count("chosen_at", learner.chosen_at_);
    archive.count("logged_rows", learner.logged_rows_)("long_log", learner.long_log_);
    if (learner.long_log_) Stored<LinkedStream>::check(archive, *learner.long_log_, columns);
    if (!learner.regression_) return;
    archive("logged", learner.logged_)("older", learner.older_)("live", learner.live_);
    archive("has_older", learner.has_older_)("trust", learner.trust_)("variances",
                                                                      learner.variances_);
    if (!archive.loading()) return;
    for (const Matrix* information : {&learner.logged_, &learner.older_, &learner.live_})
      Stored<LinkedRegression>::check(archive, *learner.regression_, *information, columns);
    archive.check(!learner.trust_ || learner.variances_.size() + 1 == learner.live_.rows());
    archive.check(!learner.long_log_ || same_features(learner.long_log_->regression().features,
                                                      learner.regression_->features));
    learner.solve({});
  }
};

template <>
struct Stored<ModelPair> {
  static void transfer(Archive& archive, ModelPair& pair, const Layout& layout) {
    std::optional<ArmLearner>& arm_model = pair.arm_model_;
    bool runs_arm_model = arm_model.has_value();
    archive("runs_kernel_model", pair.runs_kernel_model_)("runs_arm_model", runs_arm_model);
    archive.count("tested_at", pair.tested_at_).check(runs_arm_model || pair.runs_kernel_model_);
    archive.if_present("log_is_own", pair.log_is_own_, pair.log_is_own_);
    bool may_link = pair.linked_.has_value();
    archive("may_link", may_link).check(!may_link || pair.linked_);
    if (!may_link) pair.linked_.reset();
    if (may_link)
      archive.record("linked", [&] {
        Stored<LinkedLearner>::transfer(archive, *pair.linked_, layout.inputs());
      });
    if (!runs_arm_model) return arm_model.reset();
    InputLayout inputs = archive.loading() ? InputLayout{layout} : arm_model->evidence().inputs();
    archive("reads_instruments", inputs.reads_instruments)("dose", inputs.layout.dose);
    archive.check(!inputs.layout.dose || layout.action == 1);
    if (archive.loading()) pair.layout_.dose = inputs.layout.dose;
    archive.check(pair.runs_kernel_model_ || !inputs.reads_instruments);
    if (archive.loading()) arm_model.emplace(pair.settings_.arm_model, inputs);
    archive("arm_model", *arm_model);
    archive.check(layout.action > 0 || (arm_model->posterior().empty() && !pair.has_arm_rewards()));
  }

  static void keep_kernel_model_alone(ModelPair& pair) {
    pair.runs_kernel_model_ = true;
    pair.arm_model_.reset();
    pair.linked_.reset();
  }

  static void kernel_sections(Archive& archive, ModelPair& pair, const Layout& layout,
                              bool playing) {
    const bool has_begun = pair.runs_kernel_model_;
    Stored<Learner>::sections(archive, pair.kernel_model_, has_begun ? layout : Layout(), playing);
  }
};

template <>
struct Stored<GuardedLearner> {
  static void sections(Archive& archive, GuardedLearner& learner, const Layout& layout,
                       bool playing) {
    const bool whole = !archive.loading() || archive.has_section("models");
    if (whole) {
      archive.section("models", 1,
                      [&] { Stored<ModelPair>::transfer(archive, learner.models_, layout); });
      archive.section("guards", 2, [&] {
        if (learner.fence_) archive("fence", *learner.fence_);
        archive("records", learner.records_)("published_records", learner.published_);
        archive("met_wild_reward", learner.met_wild_reward_);
      });
    } else {
      Stored<ModelPair>::keep_kernel_model_alone(learner.models_);
    }
    Stored<ModelPair>::kernel_sections(archive, learner.models_, layout, playing);
    if (whole) return;
    // The file has a kernel model alone, whose rewards the guards never saw.
    if (learner.fence_) learner.fence_->forbid_restart();
    learner.published_ = learner.records_ = ArmRecords(learner.kernel_model().live_rows());
  }
};

}  // namespace ivbandit::detail
