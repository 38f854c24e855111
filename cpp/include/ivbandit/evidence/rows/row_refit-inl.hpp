#pragma once

#include "ivbandit/evidence/rows/closed_sums.hpp"
#include "ivbandit/evidence/rows/residual_screen.hpp"
#include "ivbandit/evidence/rows/row_refit.hpp"
#include "ivbandit/model/tensor_tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE RowRefit::RowRefit(const RowRecord& record, const Posterior& last,
                                   const RowTuning& tuning, Index rank, bool is_draft,
                                   bool reads_log, const Log* log, Problem& problem, Steps& steps)
    : record_(record),
      last_(last),
      is_draft_(is_draft),
      reads_log_(reads_log),
      is_contradicted_(tuning.is_contradicted(record, last)),
      log_(log),
      problem_(problem),
      next_(problem.posterior.emplace()),
      steps_(steps),
      tuning_(tuning),
      own_(record),
      capacity_(record, own_.most, rank),
      features_(last.tensor) {
  const bool is_whole = tuning.variances.are_all_on();
  is_novel_ =
      !last.empty() && !(is_whole && record.complete()) && sees_novelty(record, *last.tensor);
  // A new column gets the trial that the first ones had.
  const bool starts_over =
      tuning.had_windfall || (is_novel_ && sees_new_column(record, *last.tensor));
  // More of a log may follow, and be summed in these features. So only live rewards switch off.
  weighs_ = !reads_log && !is_draft && !starts_over && is_weighing_due();
  if (weighs_ || starts_over) tuning_.weighed_at = record.live_rewards();

  if (!is_whole && (reads_log || is_contradicted_ || starts_over)) {
    has_revived_ = true;
    tuning_.variances.turn_blocks_on();
    tuning_.variances.idle_columns.clear();
  } else if (!is_whole && (weighs_ || is_novel_) && !last.empty()) {
    plan_screen();
  }
  tuning_.had_windfall = false;
  steps.then([this] {
    if (tuning_.variances.finest_of_context() < AdaptiveFeatures::kFine)
      capacity_.landmarks = std::min(capacity_.landmarks, kFeatureTuning.band_ends[1]);
    if (wants_features()) plan_features();
  });
  steps.then([this] { plan_start(); });
  steps.then([this] { pose(); });
}

IVBANDIT_INLINE double RowRefit::cost(const Posterior& posterior, Index rows) {
  if (posterior.empty()) return 0;
  const TensorFeatures& features = *posterior.tensor;
  const Index P = features.pairs();
  const Index a_pass =
      length(posterior.keyed.own_parts) * ModelSolver::cost_of_key(features.size(), P) + P * P * P;
  const Index a_row = features.context.cost() + P * P / 2;
  return static_cast<double>(rows * a_row + 2 * a_pass);
}

IVBANDIT_INLINE void RowRefit::allow_for_few_contexts() {
  const auto rows = static_cast<double>(record_.kept().size());
  if (!record_.two_valued() || !record_.complete() || own_.keys.empty() ||
      rows * kTensorTuning.repeats_of_few > record_.summary().count)
    return;
  const double contexts = rows / static_cast<double>(own_.keys.size());
  next_.degrees_of_freedom =
      std::max(next_.degrees_of_freedom * (1 - next_.degrees_of_freedom / contexts), 1.0);
}

IVBANDIT_INLINE bool RowRefit::is_weighing_due() const {
  // Lines cannot stand in for a kernel that reads more columns than they can.
  if (!last_.empty() &&
      length(last_.tensor->context.columns().dense) > kFeatureTuning.most_linear &&
      tuning_.variances.are_all_on())
    return false;

  const TensorTuning& tuning = kTensorTuning;
  const auto age = static_cast<double>(record_.since_change());
  const auto fresh = static_cast<double>(record_.live_rewards() - tuning_.weighed_at);
  const auto arms = static_cast<double>(std::max<Index>(length(own_.keys), 4));
  // Of rewards that take two values, only the rarer tell much.
  const auto [count, mean, squares] = record_.summary();
  const double range = record_.range().high - record_.range().low;
  const double telling = record_.two_valued() ? squares / (range * range) : count;
  return (telling >= tuning.rewards_to_weigh * arms || count >= record_.half_life()) &&
         age >= tuning.rewards_to_weigh &&
         fresh >= std::min({age * (1 - 1 / tuning.weighing_growth), tuning.longest_unweighed,
                            record_.half_life()});
}

IVBANDIT_INLINE void RowRefit::plan_scores() {
  design_.emplace(sample_, sample_.size(), record_.catalogue(), last_.tensor,
                  last_.keyed.own_keys(), steps_);
  steps_.then([this] {
    scores_ = design_->smooth_scores(last_) + design_->side_scores(last_);
    design_.reset();
  });
}

IVBANDIT_INLINE void RowRefit::plan_screen() {
  const RewardRows& kept = record_.kept();
  const Index n =
      std::min(kept.size(), std::max(kTensorTuning.screened_rows, record_.since_change() / 4));
  if (n == 0) return;
  sample_ = kept.picked(Picks().run(kept.size() - n, n));
  plan_scores();
  steps_.then(Steps::kTouch * n * static_cast<Index>(kTensorTuning.most_cuts), [this] {
    const auto found =
        structure_in_residuals(sample_, scores_, record_.catalogue(), last_, record_.rewards());
    has_revived_ = found && tuning_.variances.revive(*found, last_.tensor->context);
    weighs_ = weighs_ || has_revived_;
  });
}

IVBANDIT_INLINE void RowRefit::plan_features() {
  sample_ = record_.sample(kTensorTuning.sample_rows);
  const Index n = sample_.size();
  if (!last_.empty()) plan_scores();
  const Index columns = record_.inputs().round_columns();
  steps_.then(2 * n * AdaptiveFeatures::cost_of(capacity_.landmarks, columns), [this] {
    auto relevance =
        has_revived_ ? TensorRelevance() : relevance_of(last_, sample_, record_.catalogue());
    if (!reads_log_ && tuning_.weighed_at > 0 && !last_.empty() &&
        last_.tensor->context.landmarks() > 0)
      drop_flat_columns(relevance.of_context);
    if (tuning_.variances.finest_of_context() < AdaptiveFeatures::kCoarse)
      relevance.of_context = {};
    features_ = choose_tensor_features(record_, sample_, scores_, last_, tuning_.variances,
                                       relevance, capacity_, steps_.execution());
    if (!is_draft_) tuning_.chosen_at = record_.rewards();
  });
}

IVBANDIT_INLINE void RowRefit::drop_flat_columns(const Relevance& relevance) {
  const std::vector<Index> flat = tuning_.variances.flat_columns(relevance);
  if (flat.empty()) return;
  // A slope that is small beside a steep one may still be real, and then the rewards show it.
  const auto shown = structure_in_residuals(sample_, Vector::Zero(sample_.size()),
                                            record_.catalogue(), last_, record_.rewards());
  if (!shown ||
      std::find_first_of(flat.begin(), flat.end(), shown->begin(), shown->end()) != flat.end())
    return;
  if (length(relevance.columns) - length(flat) > length(*shown)) return;
  tuning_.variances.idle_columns = flat;
  tuning_.weighed_at = std::min(tuning_.weighed_at, record_.live_rewards());
}

IVBANDIT_INLINE void RowRefit::plan_start() {
  if (log_ != nullptr)
    featured_.emplace(*log_, Vector::Ones(log_->rewards.size()), *features_, steps_.execution());
  start_posterior();
  if (next_.link() != last_.link()) tuning_.variances = {};
  plan_starting_scores();
  plan_sums();
}

IVBANDIT_INLINE void RowRefit::plan_starting_scores() {
  scores_.setZero(record_.kept().size());
  if (last_.empty() || next_.is_linear() || next_.link() != last_.link()) return;
  design_.emplace(record_.kept(), scores_.size(), record_.catalogue(), last_.tensor,
                  last_.keyed.own_keys(), steps_);
  steps_.then(design_->cost_of_pass(), [this] {
    scores_ = (design_->smooth_scores(last_) + design_->side_scores(last_)).array() + last_.centre -
              next_.centre;
  });
}

IVBANDIT_INLINE void RowRefit::plan_sums() {
  if (is_contradicted_ && !record_.complete())
    relinked_.emplace(record_, last_, next_, features_, steps_.execution());
  const bool has_closed = record_.closed().features && !relinked_;
  const RowSums& older = relinked_    ? relinked_->older
                         : has_closed ? record_.closed()
                                      : record_.older();
  record_.plan_carry(older, features_, older_, steps_);
  record_.plan_carry(relinked_ ? relinked_->logged : record_.logged(), features_, logged_, steps_);
  steps_.then([this, &older, has_closed] {
    const Vector of_blocks =
        next_.usual_variances().cwiseProduct(tuning_.variances.multiples) / last_.noise;
    const Vector variances = Vector::NullaryExpr(features_->size(), [&](Index i) {
      return of_blocks[TensorBlocks::own(features_->context.group_of(i))];
    });
    for (const auto& [key, sums] : older.own) {
      if (own_.keys.count(key) > 0) continue;
      // An item was played much because it was good, so its rewards must not pass for those of any
      // newcomer.
      if (is_named(key) && !record_.has_log()) older_.own.at(key).integrate_out(variances);
      older_.pool(key, record_.catalogue());
    }
    if (relinked_) return;
    const double factor = last_.scale / next_.scale;
    older_.each([&](PartSums& part) { part.scale_targets(factor); });
    logged_.each(
        [&](PartSums& part) {  // These have been divided by their noise, which grows alike.
          const double rows = part.rows;
          part.scale_targets(factor);
          part.discount(1 / (factor * factor));
          part.rows = rows;
        });
    if (has_closed) closed_ = std::move(older_);
  });
}

IVBANDIT_INLINE void RowRefit::pose() {
  if (log_ != nullptr) {
    sum_log();
  } else if (next_.power && next_.link() == last_.link() && !record_.has_older()) {
    choose_power();
  }
  if (next_.learns_noise()) next_.noise = tuning_.variances.noise;
  inherit();
  const RewardRows& kept = record_.kept();
  if (!design_ || features_ != last_.tensor || own_.keys != last_.keyed.own_keys())
    design_.emplace(kept, kept.size(), record_.catalogue(), features_, own_.keys, steps_);
  if (closed_.features) plan_weighing();
  steps_.then([this] { pose_model(); });
}

IVBANDIT_INLINE void RowRefit::plan_weighing() {
  steps_.then([this] {
    design_->plan_summary(next_, {record_.kept(), next_, scores_}, scores_, older_ = {}, since_);
  });
  steps_.then([this] {
    // Arms with features were closed as one pool.
    for (const ArmKey key : own_.keys) {
      if (features_->reads_actions() && !is_named(key) && since_.own.count(key) > 0)
        since_.pool(key, record_.catalogue());
    }
    block_variances_ = next_.usual_variances().cwiseProduct(tuning_.variances.multiples);
    detail::plan_weighing(closed_, since_, next_, block_variances_, older_, steps_);
  });
}

IVBANDIT_INLINE void RowRefit::pose_model() {
  const RewardRows& kept = record_.kept();
  auto expansion = std::make_unique<RowExpansion>(next_, tuning_.variances, *design_, older_,
                                                  logged_, std::move(scores_));
  problem_.model = expansion->model(record_.catalogue());
  if (weighs_) expansion->weigh_blocks(steps_);
  problem_.expansion = std::move(expansion);
  const bool cheap = static_cast<double>(kept.size()) < kTensorTuning.few_rewards;
  problem_.effort = {is_draft_ || log_ != nullptr || relinked_ ? kTensorTuning.draft_steps
                     : cheap                                   ? kTensorTuning.early_steps
                                                               : 1};
  if (kept.size() > 0 || older_.rows() > 0) problem_.effort.weighing_pass = 0;
}

IVBANDIT_INLINE void RowRefit::sum_log() {
  const ControlledFit found = featured_->fit(next_, logged_, tuning_.variances.multiples);
  RowSums all = sums_of(found, features_, log_->rewards.size());
  all.merge(logged_);
  logged_ = std::move(all);
  if (record_.live_rewards() > 0) return;
  next_.power = found.response.power;
  tuning_.variances.noise = tuning_.variances.usual_noise = found.plain_noise;
}

IVBANDIT_INLINE void RowRefit::choose_power() {
  if (last_.empty() || scores_.size() == 0) return;
  PowerChoice choice(next_);
  for (Index i = 0; i < scores_.size(); ++i) {
    const auto [count, mean, squares] = record_.kept().rewards(i);
    choice.add(scores_[i], count, squares + count * std::pow(mean - next_.mean(scores_[i]), 2));
  }
  const double power = choice.best();
  tuning_.variances.noise *= choice.noise_factor(power);
  next_.power = power;
}

IVBANDIT_INLINE Link RowRefit::best_link() {
  const bool dose = record_.inputs().dose();
  // The present link gets the doubt.
  const bool was_identity = tuning_.compared_at > 0 && last_.is_linear();
  const LinkRule rule{dose || record_.describes_arms(), dose,
                      was_identity ? kLeadAgainstDemand : -kLeadAgainstDemand};
  return rule.best(record_.signs(), [&] {
    if (record_.rewards() <
        std::max(2 * tuning_.compared_at, kTensorTuning.rewards_to_compare_links))
      return 0.0;
    tuning_.compared_at = record_.rewards();
    return featured_ ? featured_->lead_of_logarithm()
                     : lead_of_logarithm(record_.sample(2 * kTensorTuning.sample_rows),
                                         record_.catalogue(), *features_, steps_.execution());
  });
}

IVBANDIT_INLINE bool RowRefit::wants_features() const {
  if (last_.empty() || has_revived_ || is_novel_) return true;
  const TensorFeatures& features = *last_.tensor;
  if (tuning_.variances.have_no_use_for(features)) return true;
  // Lines are the same whichever rows they are chosen on.
  const bool is_plain = tuning_.variances.finest_of_context() < AdaptiveFeatures::kCoarse &&
                        !record_.describes_arms();
  if (record_.complete()) return !is_plain || weighs_;
  const auto room = static_cast<double>(capacity_.landmarks);
  const bool outgrown =
      room >= kTensorTuning.outgrowth * static_cast<double>(features.context.most_landmarks());
  const bool too_large =
      own_.most > last_.keyed.most_own_parts && features.context.landmarks() > capacity_.of_a_kind;
  const bool blind = record_.describes_arms() && !features.reads_actions() && own_.most == 0;
  const Index age = record_.rewards() - tuning_.chosen_at;
  // Items that have come since then may have other features.
  const bool dated = age >= kTensorTuning.most_rows && brings_new_values(record_, features, 0);
  return outgrown || too_large || blind || dated ||
         static_cast<double>(age) > kTensorTuning.kept_half_lives * record_.half_life();
}

IVBANDIT_INLINE void RowRefit::start_posterior() {
  const RewardSummary& rewards = record_.summary();
  next_.tensor = features_;
  next_.inputs = record_.inputs();
  next_.response() = last_;
  next_.keyed.most_own_parts = own_.most;
  next_.two_valued = record_.two_valued();
  next_.rewards = rewards.count;
  next_.remembered = rewards.count / static_cast<double>(record_.rewards());
  next_.range = record_.range();
  if (record_.complete() || is_contradicted_) {
    const Link link = tuning_.picks_link ? best_link() : last_.link();
    if (link != last_.link() || is_contradicted_)
      next_.response() = Response::of(link, record_.signs());
    next_.centre_on(rewards);
  }
  const double deviation = std::sqrt(rewards.squares / rewards.count);
  if (next_.is_linear() && rewards_differ(rewards.mean, deviation)) next_.scale = deviation;
}

IVBANDIT_INLINE void RowRefit::inherit() {
  const auto carried = [&](const LevelEffects* old) {
    LevelEffects effects;
    if (old != nullptr && next_.link() == last_.link()) effects = *old;
    effects.scale(last_.scale / next_.scale);
    return effects;
  };
  next_.keyed.levels = carried(&last_.keyed.levels);
  for (const ArmKey key : own_.keys) {
    const OwnPart* old = last_.keyed.own_part(key);
    OwnPart& part = next_.keyed.own_parts[key];
    part.levels = carried(old != nullptr ? &old->levels : nullptr);
    part.noise = next_.noise * (old != nullptr ? last_.noise_of(*old) / last_.noise : 1);
  }
}

}  // namespace ivbandit::detail
