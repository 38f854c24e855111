// How the arm model is saved.
#pragma once

#include "ivbandit/learning/arm_learner.hpp"
#include "ivbandit/saving/stored/adaptive_features.hpp"
#include "ivbandit/saving/stored/links.hpp"
#include "ivbandit/saving/stored/rows.hpp"

namespace ivbandit::detail {

template <>
struct Stored<RewardSummary> {
  static void transfer(Archive& archive, RewardSummary& rewards) {
    archive("count", rewards.count)("mean", rewards.mean)("squares", rewards.squares);
    archive.check(rewards.count >= 0 && rewards.count <= static_cast<double>(limits::kRounds));
  }
};

template <>
struct Stored<RewardRange> {
  static void transfer(Archive& archive, RewardRange& range) {
    archive("low", range.low)("high", range.high);
  }
};

template <>
struct Stored<Catalogue> {
  static void transfer(Archive& archive, Catalogue& catalogue) {
    archive("shown", catalogue.arms_);
    const Index columns = catalogue.columns_;
    for (const auto& [key, shown] : catalogue.arms_) {
      archive.check(is_numbered(key) ? key < columns && columns <= limits::kNumberedArms
                                     : length(shown) == columns);
    }
  }
};

// A table of points, and beside it a table of their rewards' counts, means and squares.
template <>
struct Stored<RewardRows> {
  static void transfer(Archive& archive, RewardRows& rows) {
    const Index columns = rows.points_.columns();
    RowMatrix rewards(rows.size(), 3);
    for (Index i = 0; i < rows.size(); ++i)
      rewards.row(i) << rows.rewards_[i].count, rows.rewards_[i].mean, rows.rewards_[i].squares;
    archive("points", rows.points_)("rewards", rewards);
    if (!archive.loading()) return;
    archive.check_shape(rewards, rows.size(), 3);
    archive.check(rows.points_.columns() == columns);
    for (Index i = 0; i < rows.size(); ++i) {
      archive.check(rewards(i, 0) > 0 && rewards(i, 0) < kLargestValue);
      archive.check(std::abs(rows.points()(i, columns - 1)) <=
                    static_cast<double>(limits::kRounds));
      rows.rewards_.push_back({rewards(i, 0), rewards(i, 1), rewards(i, 2)});
    }
  }
};

template <>
struct Stored<PartSums> {
  static void transfer(Archive& archive, PartSums& sums) {
    archive("squares", sums.squares)("rows", sums.rows)("within", sums.within);
    archive("level_weights", sums.level_weights)("level_sums", sums.level_sums);
  }

  static void check(const Archive& archive, const PartSums& sums, Index features, Index levels) {
    archive.check_shape(sums.squares, features + 1, features + 1);
    archive.check(sums.rows >= 0 && sums.rows < kLargestValue &&
                  sums.level_weights.size() == levels && sums.level_sums.size() == levels);
  }
};

template <>
struct Stored<RowRecord> {
  // Any sums are over these features.
  static void transfer(Archive& archive, RowRecord& evidence, const TensorFeaturesPtr& features) {
    archive("catalogue", evidence.catalogue_)("kept", evidence.kept_)("anchors", evidence.anchors_);
    archive("summary", evidence.all_.summary)("range", evidence.all_.range)(
        "values", evidence.all_.values.first);
    archive.count("rewards", evidence.rewards_).count("offers_seen", evidence.offers_seen_);
    bool summed = evidence.has_older();
    bool logged = evidence.logged_.features != nullptr;
    archive("newest_weight", evidence.newest_weight_)("summed", summed)("logged", logged);
    archive.count("logged_rewards", evidence.logged_rewards_)("signs", evidence.all_.signs);
    archive("doses", static_cast<RewardRange&>(evidence.doses_));
    for (const RewardRows* rows : {&evidence.kept_, &evidence.anchors_}) {
      for (Index i = 0; i < rows->size(); ++i) archive.check(evidence.catalogue_.has(rows->key(i)));
    }
    const bool anchored = summed || logged;
    archive.check(evidence.newest_weight_ >= 1 && anchored == (evidence.anchors_.size() > 0) &&
                  (evidence.rewards_ > 0) == (anchored || evidence.kept_.size() > 0) &&
                  (!anchored || features != nullptr) &&
                  evidence.logged_rewards_ <= evidence.rewards_);
    archive.check(evidence.doses_.empty() == (evidence.rewards_ == 0 || !evidence.inputs_.dose()));
    const Index levels = anchored ? length(features->levels()) : 0;
    if (logged) {
      archive("logged_sums", evidence.logged_.pooled);
      if (archive.loading()) evidence.logged_.features = features;
      Stored<PartSums>::check(archive, evidence.logged_.pooled, features->pairs(), levels);
    }
    if (!summed) return;

    RowSums& older = evidence.older_;
    archive("own_sums", older.own)("pooled_sums", older.pooled);
    if (archive.loading()) older.features = features;
    Stored<PartSums>::check(archive, older.pooled, features->pairs(), levels);
    for (const auto& [key, sums] : older.own) {
      Stored<PartSums>::check(archive, sums, features->size(), levels);
      archive.check(evidence.catalogue_.has(key));
    }
  }
};

template <>
struct Stored<LevelEffects> {
  static void transfer(Archive& archive, LevelEffects& effects) {
    archive("means", effects.means)("variances", effects.variances);
    archive.check(effects.means.size() == effects.variances.size());
  }
};

template <>
struct Stored<OwnPart> {
  static void transfer(Archive& archive, OwnPart& part) {
    Matrix root = part.root.dense();
    archive("mean", part.mean)("root", root)("levels", part.levels)("noise", part.noise);
    archive("squares", part.squares)("residual_rows", part.residual_rows);
    archive.check_shape(root, part.mean.size(), part.mean.size());
    if (archive.loading()) part.root = PackedRoot<float>(root);
  }
};

template <>
struct Stored<AdaptiveFeatures::LeftOut> {
  static void transfer(Archive& archive, AdaptiveFeatures::LeftOut& left_out) {
    archive("kernel", left_out.kernel)("linear", left_out.linear);
  }
};

// Its input layout is set already.
template <>
struct Stored<ArmPosterior> {
  static void transfer(Archive& archive, ArmPosterior& posterior) {
    std::optional<TensorFeatures> features;
    if (!posterior.empty()) features = *posterior.features;
    archive("features", features)("response", posterior.response())("trust", posterior.trust);
    if (!features) return;
    archive("fitted_shared", posterior.fitted_shared)("shared", posterior.shared);
    archive("covariance", posterior.covariance)("levels", posterior.levels);
    archive.count("most_own_parts", posterior.most_own_parts)("own_parts", posterior.own_parts);
    archive("own_variances", posterior.own_variances);
    archive("own_level_variance", posterior.own_level_variance);
    archive("per_context_left_out", posterior.per_context_left_out);
    archive("per_action_left_out", posterior.per_action_left_out);
    archive("noise", posterior.noise)("two_valued", posterior.two_valued)("range", posterior.range);
    archive("degrees_of_freedom", posterior.degrees_of_freedom)("rewards", posterior.rewards);
    if (!archive.loading()) return;

    const Index P = features->pairs();
    const Index levels = length(features->levels());
    Stored<AdaptiveFeatures>::check_reads(archive, features->context,
                                          posterior.inputs.round_columns());
    Stored<AdaptiveFeatures>::check_reads(archive, features->action,
                                          posterior.inputs.arm_columns());
    archive.check_shape(posterior.covariance, P, P);
    archive.check(posterior.fitted_shared.size() == P && posterior.shared.size() == P &&
                  posterior.levels.means.size() == levels &&
                  posterior.own_variances.size() == features->size());
    for (const auto& [key, part] : posterior.own_parts)
      archive.check(part.mean.size() == features->size() && part.levels.means.size() == levels);
    posterior.features = std::make_shared<const TensorFeatures>(std::move(*features));
  }
};

// It has been built from its settings and its input layout.
template <>
struct Stored<ArmLearner> {
  static void transfer(Archive& archive, ArmLearner& learner) {
    FittedArms& fitted = learner.fitted_;
    archive("posterior", fitted.posterior).record("evidence", [&] {
      Stored<RowRecord>::transfer(archive, learner.evidence_, fitted.posterior.features);
    });
    archive("multiples", fitted.variances.multiples)("noise", fitted.variances.noise);
    archive("usual_noise", fitted.variances.usual_noise);
    archive.count("fitted_at", learner.fitted_at_).count("chosen_at", fitted.chosen_at);
    PastRounds& waiting = learner.waiting_;
    archive.record("waiting", [&] {
      archive("contexts", waiting.contexts)("actions", waiting.actions);
      archive("rewards", waiting.rewards)("instruments", waiting.instruments);
    });
    if (const Index rows = waiting.rewards.size(); rows > 0) {
      const Layout& layout = fitted.posterior.inputs.layout;
      archive.check_shape(waiting.contexts, rows, layout.context);
      archive.check_shape(waiting.actions, rows, layout.action);
      archive.check(waiting.instruments.rows() == rows);
    }
    if (fitted.link_choice) archive.count("compared_at", fitted.link_choice->compared_at);
    archive("has_unfitted", learner.has_unfitted_);
    archive.check(fitted.variances.multiples.size() == TensorBlocks::kCount &&
                  learner.fitted_at_ <= learner.evidence_.live_rewards());
    transfer_task(archive, learner);
  }

  // Its work so far is not saved, as it can be done again.
  static void transfer_task(Archive& archive, ArmLearner& learner) {
    const bool busy = learner.slices_ > 0;
    archive.if_present("slices", learner.slices_, busy).if_present("held", learner.held_, busy);
    archive.if_present("makes_room", learner.makes_room_, busy);
    if (learner.slices_ == 0) return archive.check(learner.held_.empty());
    const RowRecord& evidence = learner.evidence_;
    archive.check(learner.slices_ > 0 && learner.slices_ < limits::kRounds &&
                  !learner.posterior().empty() && evidence.kept().size() > 1 &&
                  length(learner.held_) % learner.held_columns() == 0);
    for (const double value : learner.held_) archive.check(std::abs(value) <= kLargestValue);
  }
};

}  // namespace ivbandit::detail
