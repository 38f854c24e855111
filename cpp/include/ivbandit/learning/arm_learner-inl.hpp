#pragma once

#include <memory>
#include <utility>

#include "ivbandit/evidence/rows/row_share.hpp"
#include "ivbandit/learning/arm_learner.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void ArmLearner::prepare(const Execution& execution) {
  constexpr double kOverdue = 4;
  if (is_busy()) return work(slices_ + 1, execution);
  if (progress() >= kOverdue || is_contradicted()) fit(execution);
  if (evidence_.full()) start_room(execution);
}

IVBANDIT_INLINE void ArmLearner::add_past(const PlayedRound& round, double reward,
                                          const Execution& execution) {
  finish(execution);
  if (evidence_.full()) start_room(execution);
  finish(execution);
  evidence_.add(round, round.chosen, reward, false);
  has_unfitted_ = true;
}

IVBANDIT_INLINE void ArmLearner::add_log(const Log& log, const Execution& execution) {
  constexpr Index kLeastRows = kTensorTuning.least_log_rows;  // Fewer wait for more.
  finish(execution);
  if (log.instruments.cols() == 0 || !evidence_.has_log()) return learn_log(log, execution);
  require(waiting_.rewards.size() == 0 || waiting_.instruments.cols() == log.instruments.cols(),
          "the log has ", log.instruments.cols(), " instruments, but its last piece had ",
          waiting_.instruments.cols());
  if (waiting_.rewards.size() == 0 && log.rewards.size() >= kLeastRows)
    return learn_log(log, execution);
  waiting_.append(log);
  if (waiting_.rewards.size() >= kLeastRows)
    learn_log(std::exchange(waiting_, {}).view(), execution);
}

IVBANDIT_INLINE std::optional<RowSums> ArmLearner::sums_of(const Log& log,
                                                           const Execution& execution) const {
  RewardSigns signs = evidence_.signs();
  for (const double reward : log.rewards) signs.add(reward);
  if (posterior().empty() || has_unfitted_ || is_busy() ||
      (fitted_.link_choice && LinkChoice::rule_out(signs, posterior())))
    return {};
  // While it keeps every row, it could still give features to a column that has just woken.
  if (evidence_.complete() && posterior().features->context.columns().wake_in(log.contexts))
    return {};
  return evidence_.has_log() ? sums_of_log(log, evidence_, fitted_, execution)
                             : sums_of_past(log, fitted_, execution);
}

IVBANDIT_INLINE void ArmLearner::add_sums(const RowSums& sums, const RewardTally& rewards,
                                          const Execution& execution) {
  require(!posterior().empty() && sums.pooled.features() == posterior().features->pairs(),
          "the sums are of other features");
  evidence_.add_sums(posterior().features, sums, rewards);
  fit_once(true, execution);
  mark_fitted();
}

IVBANDIT_INLINE void ArmLearner::refit(const Execution& execution) {
  finish(execution);
  if (evidence_.live_rewards() == fitted_at_) return;
  if (must_fit_now()) return fit(execution);
  if (wants_fit()) start(false, execution);
}

IVBANDIT_INLINE PastRounds ArmLearner::as_log(const Execution& execution) {
  constexpr double kMostRows = 65'536;  // The other model reads them in about a second.
  finish(execution);
  if (evidence_.live_rewards() > fitted_at_) fit(execution);
  const RewardRows rows = evidence_.sample(limits::kRounds);
  double weight = 0;
  for (Index i = 0; i < rows.size(); ++i) weight += rows.rewards(i).count;
  const double per_weight = std::min(evidence_.summary().count, kMostRows) / weight;
  std::vector<Index> picks;
  std::vector<double> rewards;
  double due = 0.5;
  for (Index i = 0; i < rows.size(); ++i) {
    due += per_weight * rows.rewards(i).count;
    if (due < 1) continue;
    const RewardSummary one = expected(rows.shown(i), evidence_.catalogue()[rows.key(i)]);
    while (due >= 1) {
      due -= 1;
      const double sign = picks.size() % 2 == 0 ? 1 : -1;
      picks.push_back(i);
      rewards.push_back(one.mean + sign * std::sqrt(one.squares));
    }
  }
  return {rows.shown(picks),
          evidence_.catalogue().rows(rows.keys(picks)),
          Span<double>(rewards).vector(),
          {}};
}

IVBANDIT_INLINE RewardSummary ArmLearner::expected(Span<double> shown, Span<double> arm) {
  if (posterior().empty()) return {1, posterior().mean(0), 0};
  const InputLayout& inputs = posterior().inputs;
  const Index context = inputs.layout.context;
  const Index action = inputs.layout.action;
  const Span<double> instrument = inputs.by_arm() ? arm.segment(action, arm.size() - action)
                                                  : shown.segment(context, shown.size() - context);
  reading_.read(posterior(),
                {shown.segment(0, context), MatrixView(arm.segment(0, action)), instrument, {}});
  const double score = reading_[0].score;
  return {1, posterior().mean(score), posterior().noise * posterior().variance(score)};
}

IVBANDIT_INLINE void ArmLearner::learn(const PlayedRound& round, Index arm, double reward) {
  evidence_.add(round, arm, reward, true);
  if (posterior().empty() || is_contradicted()) return;
  reading_.read(posterior(),
                {round.context, MatrixView(round.actions[arm]), instrument_of(round, arm), {}});
  reading_.update(fitted_.posterior, reward);
}

IVBANDIT_INLINE void ArmLearner::release_held() {
  const std::vector<double> held = std::exchange(held_, {});
  const Layout& layout = evidence_.inputs().layout;
  const Index last = held_columns() - 1;
  for_blocks(length(held), held_columns(), [&](Index first, Index count) {
    const Span<double> row = Span<double>(held).segment(first, count);
    learn({row.segment(0, layout.context),
           MatrixView(row.segment(layout.context, layout.action)),
           row.segment(layout.inputs(), last - layout.inputs()),
           {}},
          0, row[last]);
  });
}

IVBANDIT_INLINE void ArmLearner::learn_log(const Log& log, const Execution& execution) {
  evidence_.cover_doses(log);
  for (const auto& rows : dealt_rows(log.rewards.size(), kTensorTuning.most_rows)) {
    const PastRounds part = PastRounds::of(log, rows);
    evidence_.count_log(part.view());
    const PastRounds restated = restate_if_contradicted();
    sum_log(part.view(), execution);
    sum_log(restated.view(), execution);
  }
  fitted_at_ = evidence_.live_rewards();
}

IVBANDIT_INLINE void ArmLearner::sum_log(const Log& log, const Execution& execution) {
  if (log.rewards.empty()) return;
  evidence_.announce(log);
  if (evidence_.complete() && log.contexts.cols() > 1) {
    fit_once(true, execution, &log);  // A draft tells which columns matter.
    evidence_.set_sums({}, {});
  }
  fit_once(false, execution, &log);
}

IVBANDIT_INLINE PastRounds ArmLearner::restate_if_contradicted() {
  if (evidence_.complete() || !is_contradicted()) return {};
  return evidence_.restate_sums_as_rows([&](auto shown, auto arm) { return expected(shown, arm); });
}

IVBANDIT_INLINE double ArmLearner::progress() const {
  constexpr double kFitsAHalfLife = 4;
  const TensorTuning& tuning = kTensorTuning;
  const auto then = static_cast<double>(fitted_at_);
  const double paid =
      std::clamp(RowRefit::cost(posterior(), std::min(fitted_at_, evidence_.kept().size())) /
                     tuning.earned_a_reward,
                 (tuning.least_growth - 1) * then, (tuning.most_growth - 1) * then);
  const double wait = std::min(paid, evidence_.half_life() / kFitsAHalfLife);
  return static_cast<double>(evidence_.live_rewards() - fitted_at_) / std::max(wait, 1.0);
}

IVBANDIT_INLINE bool ArmLearner::needs_draft() const {
  constexpr Index kFarMore = 4;
  const Index seen =
      evidence_.complete() ? fitted_.chosen_at : std::max(fitted_.chosen_at, fitted_at_);
  return evidence_.rewards() > kFarMore * std::max(seen, kFarMore);
}

IVBANDIT_INLINE void ArmLearner::start_room(const Execution& execution) {
  // Rows of the past may be summed at an older posterior, once there are sums.
  if (posterior().empty() || is_contradicted() ||
      (must_fit_now() && (evidence_.complete() || wants_fit())))
    fit(execution, true);
  start(true, execution);
}

IVBANDIT_INLINE void ArmLearner::work(Index slices, const Execution& execution) {
  std::unique_ptr<RefitTask> task = std::move(in_place_.task);
  Index done = task ? slices_ : 0;
  if (!task) {
    task = std::make_unique<RefitTask>();
    // The features of the first sums will last, so they must be fresh.
    const bool stale =
        evidence_.live_rewards() > fitted_at_ && (evidence_.complete() || wants_fit());
    if (!makes_room_ || stale) task->plan_refit(evidence_, fitted_, rank_);
    if (makes_room_) task->plan_room(evidence_, fitted_);
  }
  for (; done < slices; ++done) {
    if (task->steps().run(execution, kTensorTuning.slice)) return end(*task);
  }
  slices_ = slices;
  in_place_.task = std::move(task);
}

IVBANDIT_INLINE void ArmLearner::end(RefitTask& task) {
  task.hand_over(fitted_, evidence_);
  if (task.refits()) mark_fitted();
  slices_ = 0;
  release_held();
}

IVBANDIT_INLINE void ArmLearner::fit(const Execution& execution, bool even_if_equal) {
  sum_log(restate_if_contradicted().view(), {});  // To stop it would lose the logs.
  evidence_.catch_up();
  const RewardSummary& rewards = evidence_.summary();
  const bool differ = rewards_differ(rewards.mean, std::sqrt(rewards.squares / rewards.count));
  if (posterior().is_linear() && !differ && posterior().empty() && !even_if_equal) {
    fitted_.posterior.centre = rewards.mean;
    fitted_.posterior.scale = std::max(std::abs(rewards.mean), 1.0);
  } else {
    if (needs_draft()) fit_once(true, execution);
    fit_once(false, execution);
  }
  mark_fitted();
}

IVBANDIT_INLINE void ArmLearner::fit_once(bool is_draft, const Execution& execution,
                                          const Log* log) {
  RefitTask task;
  task.plan_refit(evidence_, fitted_, rank_, is_draft, log);
  task.steps().run(execution);
  task.hand_over(fitted_, evidence_);
}

}  // namespace ivbandit::detail
