#pragma once

#include <utility>

#include "ivbandit/learning/model_pair.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE ModelPair::ModelPair(PairSettings settings)
    : settings_(std::move(settings)),
      kernel_model_(settings_.kernel_model),
      runs_kernel_model_(!settings_.starts_with_arm_model) {
  if (settings_.starts_with_arm_model) arm_model_.emplace(settings_.arm_model, InputLayout());
  if (settings_.may_link) linked_.emplace(settings_.family, settings_.arm_model.half_life);
}

IVBANDIT_INLINE Beliefs ModelPair::beliefs() const {
  if (!runs_kernel_model_) return {&arm_model_->posterior(), &arm_model_->posterior()};
  Beliefs result = kernel_model_.beliefs();
  if (const Posterior* linked = linked_posterior()) result = {linked, linked};
  if (arm_model_) result.choices = &arm_model_->posterior();
  return result;
}

IVBANDIT_INLINE void ModelPair::start(const Layout& layout) {
  layout_ = layout;
  kernel_model_.start(layout);
  const Roles roles = kernel_model_.roles();
  const bool instrumented = roles.confounded_context || roles.confounded_arms;
  // The rows of a log lack the instruments that live rounds show, so the kernel model takes them.
  if (instrumented && has_arm_rewards()) leave_all_to_kernel_model({});
  runs_kernel_model_ = runs_kernel_model_ || instrumented;
  if (instrumented && settings_.target == Target::kStructural) {
    arm_model_.reset();
  } else if (roles.confounded_arms || (arm_model_ && !has_arm_rewards())) {
    arm_model_.emplace(settings_.arm_model, InputLayout{layout, instrumented});
  }
}

IVBANDIT_INLINE void ModelPair::add(const RewardedRound& round, const Execution& execution) {
  const bool by_offer = kernel_model_.uses_instruments();
  if (by_offer && round.taken != round.chosen && !runs_kernel_model_) {
    start_kernel_model(execution);
    if (settings_.target == Target::kStructural) arm_model_.reset();
  }
  if (arm_model_) arm_model_->prepare(execution);
  if (linked_posterior() != nullptr && kernel_model_.history().full())
    linked_->keep_oldest(kernel_model_, execution);
  if (runs_kernel_model_) kernel_model_.add(round, execution);
  if (linked_) linked_->count(round.reward);
  if (arm_model_) arm_model_->add(round, by_offer ? round.chosen : round.taken, round.reward);
}

IVBANDIT_INLINE void ModelPair::add_log(const Log& log, const Execution& execution) {
  ModelPair next = *this;
  for (Index i = 0; i < log.rewards.size() && linked_; ++i) next.linked_->count(log.rewards[i]);
  const bool trusted = log.instruments.cols() == 0 || !kernel_model_.uses_instruments();
  if (!runs_kernel_model_ && (trusted || suits_control_function(log))) {
    next.add_to_arm_model(log, trusted, execution);
  } else {
    if (!kernel_model_.roles().confounded_arms) next.leave_all_to_kernel_model(execution);
    next.add_to_kernel_model(log, execution);
  }
  next.log_is_own_ = false;
  *this = std::move(next);
}

IVBANDIT_INLINE void ModelPair::read_share(Log log, LogShare& share,
                                           const Execution& execution) const {
  require(runs_kernel_model_ != arm_model_.has_value(), "the policy has had live rounds");
  if (runs_kernel_model_) {
    share.of_kernel_model = kernel_model_.sums_of(log, execution);
    return;
  }
  if (!kernel_model_.uses_instruments()) log.instruments = {};
  std::optional<RowSums> sums = arm_model_->sums_of(log, execution);
  share.suits_pilot = sums.has_value();
  if (sums) share.of_arm_model = std::move(*sums);
}

IVBANDIT_INLINE void ModelPair::add_share(const LogShare& share, const Execution& execution) {
  if (runs_kernel_model_) {
    kernel_model_.add_sums(share.of_kernel_model, share.rows());
  } else {
    arm_model_->add_sums(share.of_arm_model, share.rewards, execution);
  }
  if (linked_) linked_->count(share.rewards.signs);
}

IVBANDIT_INLINE void ModelPair::refit(const Execution& execution) {
  if (arm_model_) arm_model_->refit(execution);
  if (!runs_kernel_model_) return;
  kernel_model_.refit(execution);
  if (linked_ && !kernel_model_.has_noncompliance()) linked_->refit(kernel_model_, execution);
  if (arm_model_ || settings_.target != Target::kReward) return;
  kernel_model_.fit_offers(execution);
  if (kernel_model_.live_rows() >= std::max(2 * tested_at_, kTuning.rounds_to_warn))
    test_arms_alike(execution);
}

IVBANDIT_INLINE bool ModelPair::suits_control_function(const Log& log) const {
  const auto& given = std::get<ConfoundingSettings>(settings_.kernel_model.evidence);
  if (given.exogenous && length(*given.exogenous) < log.contexts.cols()) return false;
  if (arm_model_->evidence().has_log()) return true;
  if (inputs_after(log).dose() && !given.by_arm() && !given.dual_kernel &&
      is_continuous(log.actions_taken, 0))
    return true;
  const RowMatrix sample = spread_sample(log.contexts, kTensorTuning.sample_rows);
  return !columns_with_levels(sample, kTensorTuning.rare_share).levels.empty();
}

IVBANDIT_INLINE void ModelPair::add_to_arm_model(Log log, bool trusted,
                                                 const Execution& execution) {
  kernel_model_.check_log(log);
  const InputLayout inputs = inputs_after(log);
  if (!has_arm_rewards()) arm_model_.emplace(settings_.arm_model, inputs);
  if (trusted) log.instruments = {};
  if (!trusted || inputs.dose()) return arm_model_->add_log(log, execution);
  for (Index i = 0; i < log.rewards.size(); ++i) {
    if (i % kBlockRows == 0) execution.checkpoint();
    arm_model_->add_past(round_of(log, i), log.rewards[i], execution);
  }
}

IVBANDIT_INLINE void ModelPair::add_to_kernel_model(const Log& log, const Execution& execution) {
  const Index seen = kernel_model_.log() != nullptr ? kernel_model_.log()->seen() : 0;
  if (!linked_ || seen + log.rewards.size() <= KeptRows::kCap)
    return kernel_model_.add_log(log, execution);
  std::optional<KeptRows> earlier;
  if (seen <= KeptRows::kCap) earlier = seen > 0 ? *kernel_model_.log() : KeptRows();
  kernel_model_.add_log(log, execution);
  linked_->add_long_log(earlier, kernel_model_, log, execution);
}

IVBANDIT_INLINE void ModelPair::start_kernel_model(const Execution& execution) {
  if (has_arm_rewards()) {
    Learner started = kernel_model_;
    started.add_log(arm_model_->as_log(execution).view(), execution);
    started.refit(execution);
    kernel_model_ = std::move(started);
    log_is_own_ = !arm_model_->evidence().has_log();
  }
  runs_kernel_model_ = true;
}

IVBANDIT_INLINE void ModelPair::test_arms_alike(const Execution& execution) {
  if (kernel_model_.broken_assumption(execution) != nullptr) {
    ArmLearner started(settings_.arm_model, InputLayout{layout_, true});
    const History& history = kernel_model_.history();
    for (Index i = 0; i < history.size(); ++i)
      started.add_past(history[i], history[i].reward, execution);
    started.refit(execution);
    arm_model_ = std::move(started);
  }
  tested_at_ = kernel_model_.live_rows();
}

}  // namespace ivbandit::detail
