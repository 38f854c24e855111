#pragma once

#include "ivbandit/evidence/rows/row_refit.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE RowRefit::RowRefit(const RowRecord& evidence, const FittedArms& last, Index rank,
                                   bool is_draft, const Log* log, Steps& steps)
    : evidence_(evidence),
      last_(last),
      posterior_(last.posterior),
      is_draft_(is_draft),
      log_(log),
      steps_(steps),
      own_(evidence),
      capacity_(evidence, own_.most, rank),
      features_(posterior_.features),
      next_{{}, {}, last.link_choice, last.chosen_at} {
  if (wants_features()) plan_features();
  steps.then([this] { plan_start(); });
  steps.then([this] { plan_fit(); });
}

IVBANDIT_INLINE double RowRefit::cost(const ArmPosterior& posterior, Index rows) {
  if (posterior.empty()) return 0;
  const TensorFeatures& features = *posterior.features;
  const Index P = features.pairs();
  const Index a_pass = length(posterior.own_parts) * ArmFit::cost_of_part(features) + P * P * P;
  const Index a_row = features.context.cost() + P * P / 2;
  return static_cast<double>(rows * a_row + 2 * a_pass);
}

IVBANDIT_INLINE void RowRefit::plan_features() {
  sample_ = evidence_.sample(kTensorTuning.sample_rows);
  const Index n = sample_.size();
  if (!posterior_.empty()) {
    design_.emplace(sample_, n, evidence_.catalogue(), posterior_.features, posterior_.own_keys(),
                    steps_);
    steps_.then([this] {
      scores_ = design_->smooth_scores(posterior_) + design_->level_scores(posterior_);
      design_.reset();
    });
  }
  const Index columns = evidence_.inputs().round_columns();
  steps_.then(2 * n * AdaptiveFeatures::cost_of(capacity_.landmarks, columns), [this] {
    features_ = choose_tensor_features(evidence_, sample_, scores_, posterior_,
                                       last_.variances.multiples, capacity_, steps_.execution());
    if (!is_draft_) next_.chosen_at = evidence_.rewards();
  });
}

IVBANDIT_INLINE void RowRefit::plan_start() {
  const Execution& execution = steps_.execution();
  if (log_ != nullptr)
    featured_.emplace(*log_, Vector::Ones(log_->rewards.size()), *features_, execution);
  Link link = posterior_.link();
  if (next_.link_choice && evidence_.complete())
    link = next_.link_choice->best(link, evidence_, *features_, featured_ ? &*featured_ : nullptr,
                                   execution);
  ArmPosterior& next = next_.posterior = blank_posterior(link);
  next.features = features_;
  next.most_own_parts = own_.most;
  if (next.link() == posterior_.link()) next_.variances = last_.variances;
  plan_starting_scores();
  const double rescaling = posterior_.scale / next.scale;
  evidence_.plan_older(features_, own_.keys, rescaling, older_, steps_);
  evidence_.plan_logged(features_, rescaling, logged_, steps_);
}

IVBANDIT_INLINE void RowRefit::plan_starting_scores() {
  const ArmPosterior& next = next_.posterior;
  scores_.setZero(evidence_.kept().size());
  if (posterior_.empty() || next.is_linear() || next.link() != posterior_.link()) return;
  design_.emplace(evidence_.kept(), scores_.size(), evidence_.catalogue(), posterior_.features,
                  posterior_.own_keys(), steps_);
  steps_.then(design_->cost_of_pass(), [this] {
    scores_ = (design_->smooth_scores(posterior_) + design_->level_scores(posterior_)).array() +
              posterior_.centre - next_.posterior.centre;
  });
}

IVBANDIT_INLINE void RowRefit::plan_fit() {
  ArmPosterior& next = next_.posterior;
  if (log_ != nullptr) {
    sum_log();
  } else if (next.power && next.link() == posterior_.link() && !evidence_.has_older()) {
    choose_power();
  }
  if (next.learns_noise()) next.noise = next_.variances.noise;
  inherit(next);
  const RewardRows& kept = evidence_.kept();
  if (!design_ || features_ != posterior_.features || own_.keys != posterior_.own_keys())
    design_.emplace(kept, kept.size(), evidence_.catalogue(), features_, own_.keys, steps_);
  const bool cheap = static_cast<double>(kept.size()) < kTensorTuning.few_rewards;
  const Index variance_steps = is_draft_ || log_ != nullptr ? kTensorTuning.draft_steps
                               : cheap                      ? kTensorTuning.early_steps
                                                            : 1;
  fit_.emplace(next, next_.variances, *design_, older_, logged_, evidence_.catalogue(), steps_);
  fit_->plan(std::move(scores_), variance_steps);
}

IVBANDIT_INLINE void RowRefit::sum_log() {
  const ControlledFit found = featured_->fit(next_.posterior, logged_, next_.variances.multiples);
  RowSums all = sums_of(found, features_, log_->rewards.size());
  all.merge(logged_);
  logged_ = std::move(all);
  if (evidence_.live_rewards() > 0) return;
  next_.posterior.power = found.response.power;
  next_.variances.noise = next_.variances.usual_noise = found.plain_noise;
}

IVBANDIT_INLINE void RowRefit::choose_power() {
  ArmPosterior& next = next_.posterior;
  if (posterior_.empty() || scores_.size() == 0) return;
  PowerChoice choice(next);
  for (Index i = 0; i < scores_.size(); ++i) {
    const auto [count, mean, squares] = evidence_.kept().rewards(i);
    choice.add(scores_[i], count, squares + count * std::pow(mean - next.mean(scores_[i]), 2));
  }
  const double power = choice.best();
  next_.variances.noise *= choice.noise_factor(power);
  next.power = power;
}

IVBANDIT_INLINE bool RowRefit::wants_features() const {
  constexpr double kHalfLives = 2;  // By then the features were chosen on what is forgotten.
  if (evidence_.complete()) return true;
  const TensorFeatures& features = *posterior_.features;
  const auto room = static_cast<double>(capacity_.landmarks);
  const bool outgrown =
      room >= kTensorTuning.outgrowth * static_cast<double>(features.context.most_landmarks());
  const bool too_large =
      own_.most > posterior_.most_own_parts && features.context.landmarks() > capacity_.of_a_kind;
  const bool blind = evidence_.describes_arms() && !features.reads_actions() && own_.most == 0;
  return outgrown || too_large || blind || sees_novelty(evidence_, features) ||
         static_cast<double>(evidence_.rewards() - last_.chosen_at) >
             kHalfLives * evidence_.half_life();
}

IVBANDIT_INLINE ArmPosterior RowRefit::blank_posterior(Link link) const {
  const RewardSummary& rewards = evidence_.summary();
  ArmPosterior next;
  next.inputs = posterior_.inputs;
  next.response() = posterior_;
  next.two_valued = evidence_.two_valued();
  next.rewards = rewards.count;
  next.range = evidence_.range();
  if (evidence_.complete()) {
    if (link != next.link() || last_.is_contradicted(evidence_))
      next.response() = Response::of(link, evidence_.signs());
    next.centre_on(rewards);
  }
  const double deviation = std::sqrt(rewards.squares / rewards.count);
  if (next.is_linear() && rewards_differ(rewards.mean, deviation)) next.scale = deviation;
  return next;
}

IVBANDIT_INLINE void RowRefit::inherit(ArmPosterior& next) const {
  const std::vector<Index>& levels = next.features->levels();
  const Picks places = places_among(
      levels, posterior_.empty() ? std::vector<Index>() : posterior_.features->levels());
  const auto carried = [&](const LevelEffects* old) {
    LevelEffects effects = LevelEffects::unknown(length(levels), 0);
    if (old != nullptr && next.link() == posterior_.link())
      effects.means =
          picked(old->means, places, Picks().run(0, 1)) * (posterior_.scale / next.scale);
    return effects;
  };
  next.levels = carried(&posterior_.levels);
  for (const ArmKey key : own_.keys) {
    const OwnPart* old = posterior_.own_part(key);
    OwnPart& part = next.own_parts[key];
    part.levels = carried(old != nullptr ? &old->levels : nullptr);
    part.noise = next.noise * (old != nullptr ? posterior_.noise_of(*old) / posterior_.noise : 1);
  }
}

}  // namespace ivbandit::detail
