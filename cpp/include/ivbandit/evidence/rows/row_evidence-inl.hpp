#pragma once

#include "ivbandit/evidence/control/control_tuning.hpp"
#include "ivbandit/evidence/rows/row_evidence.hpp"
#include "ivbandit/model/tensor_tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE RowEvidence::RowEvidence(const LearnerSettings& settings)
    : rank_(settings.rank),
      uses_instruments_(settings.uses_instruments()),
      record_({}, settings.half_life) {
  tuning_.picks_link = !settings.response;
}

IVBANDIT_INLINE void RowEvidence::follow(const Inputs& inputs) {
  if (record_.rewards() == 0) record_ = RowRecord(inputs.layout, record_.half_life());
  if (inputs.layout.dose() && !record_.inputs().dose()) record_.read_doses();
}

IVBANDIT_INLINE void RowEvidence::add(const RewardedRound& round, Index arm, Posterior& posterior,
                                      ChangeWatch* watch) {
  record_.note_offers(round);
  record_.add(round, arm, round.reward, true);
  if (posterior.empty() || is_contradicted(posterior)) return;
  const auto [error, noise, doubt] = reading_.update(posterior, round.only(arm), round.reward);
  const double variance = noise + doubt;
  if (!record_.two_valued() && !round.probabilities.empty() &&
      round.probabilities[round.chosen] < kTensorTuning.long_shot &&
      error > kTensorTuning.windfall * std::sqrt(variance) && !round.context.empty() &&
      !record_.inputs().dose())
    tuning_.had_windfall = true;
  if (watch == nullptr) return;

  Surprise surprise{error, variance, doubt / variance};
  const ArmKey key = posterior.inputs.key(round, arm);
  if (posterior.keyed.own_part(key) != nullptr && !posterior.tensor->reads_actions())
    surprise.arm = key;
  Index place = 0;  // Further columns share their probes.
  const auto probe = [&](const AdaptiveFeatures& features, Span<double> row) {
    for (const RobustColumn& column : features.columns().dense) {
      if (column.index < row.size())
        surprise.probes[place++ % Surprise::kProbes] += column.size(column.read(row[column.index]));
    }
  };
  probe(posterior.tensor->context, round.context);
  probe(posterior.tensor->action, round.actions[arm]);
  watch->add(surprise);
}

IVBANDIT_INLINE void RowEvidence::adapt(const Adaptation& adaptation, const Posterior& posterior) {
  record_.catch_up();
  if (adaptation.has_changed && !posterior.empty() && !is_contradicted(posterior)) {
    Steps steps;
    const RowDesign design(record_.kept(), record_.kept().size(), record_.catalogue(),
                           posterior.tensor, posterior.keyed.own_keys(), steps);
    RowSums sums;
    steps.then([&] { design.plan_summary(posterior, record_.older(), sums); });
    steps.run({});
    record_.close(std::move(sums));
    tuning_.weighed_at = record_.live_rewards();
  }
  record_.set_half_life(adaptation.half_life);
}

IVBANDIT_INLINE void RowEvidence::add_log(Log log, Posterior& /*posterior*/, LogReader& learner,
                                          const Execution& execution) {
  constexpr Index kLeastRows = kControlTuning.least_rows;  // Fewer wait for more.
  if (!uses_instruments_) log.instruments = {};
  const bool instrumented = log.instruments.cols() > 0;
  if (!instrumented && !record_.inputs().dose()) {
    for (Index i = 0; i < log.rewards.size(); ++i) {
      if (i % kBlockRows == 0) execution.checkpoint();
      learner.ensure_room(execution);
      add_past(round_of(log, i), log.rewards[i]);
    }
    return;
  }
  if (!instrumented || !record_.has_log()) return sum_log(log, learner, execution);
  require(waiting_.rewards.size() == 0 || waiting_.instruments.cols() == log.instruments.cols(),
          "the log has ", log.instruments.cols(), " instruments, but its last piece had ",
          waiting_.instruments.cols());
  if (waiting_.rewards.size() == 0 && log.rewards.size() >= kLeastRows)
    return sum_log(log, learner, execution);
  waiting_.append(log);
  if (waiting_.rewards.size() >= kLeastRows) sum_waiting(learner, execution);
}

IVBANDIT_INLINE void RowEvidence::sum_waiting(LogReader& learner, const Execution& execution) {
  if (waiting_.rewards.size() > 0) sum_log(std::exchange(waiting_, {}).view(), learner, execution);
}

IVBANDIT_INLINE void RowEvidence::sum_log(const Log& log, LogReader& learner,
                                          const Execution& execution) {
  record_.cover_doses(log);
  for (const auto& rows : dealt_rows(log.rewards.size(), kTensorTuning.most_rows)) {
    const PastRounds part = PastRounds::of(log, rows);
    const Log view = part.view();
    record_.count_log(view);
    record_.announce(view);
    announced_ = &view;
    learner.settle(Occasion::kLog, execution);
    announced_ = nullptr;
  }
}

IVBANDIT_INLINE Due RowEvidence::due(const Posterior& posterior, Occasion occasion) const {
  const bool has_news = record_.live_rewards() > fitted_at_;
  switch (occasion) {
    case Occasion::kBeforeReward:
      return progress(posterior) >= kTensorTuning.overdue || is_contradicted(posterior) ? Due::kNow
                                                                                        : Due::kNot;
    case Occasion::kAfterReward:
      return Due::kNot;
    case Occasion::kLog:
    case Occasion::kShare:
    case Occasion::kChange:
      return Due::kNow;
    case Occasion::kRoom:
      if (posterior.empty() || is_contradicted(posterior)) return Due::kNow;
      // The features of the first sums will last, so they must be fresh. Later rows may be summed
      // at an older posterior.
      if (!record_.complete() && !wants_fit(posterior)) return Due::kNot;
      return must_fit_now(posterior) ? Due::kNow : has_news ? Due::kSoon : Due::kNot;
    case Occasion::kEpoch:
      break;
  }
  if (has_news && must_fit_now(posterior)) return Due::kNow;
  return has_news && wants_fit(posterior) ? Due::kSoon : Due::kNot;
}

IVBANDIT_INLINE bool RowEvidence::needs_draft(Occasion occasion) const {
  if (occasion == Occasion::kShare) return false;
  // The draft of a first log tells which of its columns matter.
  if (announced_ != nullptr) return record_.complete() && announced_->contexts.cols() > 1;
  const Index seen =
      record_.complete() ? tuning_.chosen_at : std::max(tuning_.chosen_at, fitted_at_);
  return record_.rewards() >
         kTensorTuning.draft_growth * std::max(seen, kTensorTuning.draft_growth);
}

IVBANDIT_INLINE void RowEvidence::pose(const Posterior& last, const FitRequest& request,
                                       Problem& problem, Steps& steps) {
  record_.catch_up();
  const RewardSummary& rewards = record_.summary();
  std::shared_ptr<RowRefit> refit;
  // While all rewards are equal there is nothing to fit, unless rows must be summed.
  const bool must_sum = announced_ != nullptr || request.occasion == Occasion::kRoom;
  if (last.empty() && last.is_linear() && !must_sum &&
      !rewards_differ(rewards.mean, std::sqrt(rewards.squares / rewards.count))) {
    problem.posterior.emplace(last).centre_on_sole(rewards.mean);
  } else {
    // A share brings far more rows than the variances have seen, as a draft's do.
    const bool as_draft = request.is_draft || request.occasion == Occasion::kShare;
    const bool reads_log =
        has_unfitted_ || announced_ != nullptr || request.occasion == Occasion::kShare;
    refit = std::make_shared<RowRefit>(record_, last, tuning_, rank_, as_draft, reads_log,
                                       announced_, problem, steps);
  }
  problem.finish = [this, refit, request](const ModelFit& /*fit*/) {
    if (refit) {
      refit->allow_for_few_contexts();
      refit->hand_over(record_, tuning_);
    }
    if (request.is_draft) return;
    fitted_at_ = record_.live_rewards();
    has_unfitted_ = false;
  };
}

IVBANDIT_INLINE void RowEvidence::pose_room(const Posterior& posterior, Problem& problem,
                                            Steps& steps) {
  record_.catch_up();
  const auto design =
      std::make_shared<RowDesign>(record_.kept(), record_.kept().size() / 2, record_.catalogue(),
                                  posterior.tensor, posterior.keyed.own_keys(), steps);
  const auto sums = std::make_shared<RowSums>();
  steps.then(design->cost_of_pass(), [this, &posterior, design, sums] {
    design->plan_summary(posterior, record_.older(), *sums);
  });
  problem.finish = [this, design, sums](const ModelFit& /*fit*/) {
    record_.replace_rows(design->size(), std::move(*sums));
  };
}

IVBANDIT_INLINE double RowEvidence::progress(const Posterior& posterior) const {
  const TensorTuning& tuning = kTensorTuning;
  const auto then = static_cast<double>(
      std::max<Index>(record_.since_change() - (record_.live_rewards() - fitted_at_), 0));
  // Lines follow each reward exactly, so their fits have little to add.
  const bool is_exact = posterior.is_linear() && then > tuning.doubtful_rows &&
                        !record_.describes_arms() && posterior.tensor &&
                        posterior.tensor->context.landmarks() == 0 &&
                        posterior.tensor->levels().empty() && !record_.is_open() &&
                        !record_.closed().features && !tuning_.had_windfall;
  const double paid =
      is_exact ? (tuning.most_growth - 1) * then
               : std::clamp(RowRefit::cost(posterior, std::min(static_cast<Index>(then),
                                                               record_.kept().size())) /
                                tuning.earned_a_reward,
                            (tuning.least_growth - 1) * then, (tuning.most_growth - 1) * then);
  double wait = std::min(paid, record_.half_life() / tuning.fits_a_half_life);
  // Only a fit makes room for what is new.
  if (record_.is_open()) wait = std::min(wait, static_cast<double>(tuning.most_rows));
  const KeyedEffects& keyed = posterior.keyed;
  if (keyed.most_own_parts > 0 && length(keyed.own_parts) >= keyed.most_own_parts &&
      is_keyed(keyed.own_parts.rbegin()->first))
    wait = 0;
  return static_cast<double>(record_.live_rewards() - fitted_at_) / std::max(wait, 1.0);
}

IVBANDIT_INLINE void RowEvidence::read_share(Log log, const Posterior& posterior, LogShare& share,
                                             const Execution& execution) const {
  if (!uses_instruments_) log.instruments = {};
  RewardSigns signs = record_.signs();
  signs.merge(share.rewards.signs);
  // While it keeps every row, it could still give features to a column that has just woken.
  const bool surprises =
      posterior.empty() || has_unfitted_ ||
      (tuning_.picks_link && LinkRule::rules_out(signs, posterior)) ||
      (record_.complete() && posterior.tensor->context.columns().wake_in(log.contexts));
  std::optional<RowSums> sums;
  if (!surprises)
    sums = record_.has_log() ? sums_of_log(log, posterior, execution)
                             : sums_of_past(log, posterior, execution);
  share.suits_pilot = sums.has_value();
  if (sums) share.sums = std::move(*sums);
}

IVBANDIT_INLINE void RowEvidence::add_share(const LogShare& share, const Posterior& posterior) {
  require(!posterior.empty() && share.sums.pooled.features() == posterior.tensor->pairs(),
          "the sums are of other features");
  record_.add_sums(posterior.tensor, share.sums, share.rewards);
}

IVBANDIT_INLINE std::optional<RowSums> RowEvidence::sums_of_log(const Log& log,
                                                                const Posterior& pilot,
                                                                const Execution& execution) const {
  if (log.rewards.size() < kControlTuning.least_rows) return {};
  RowSums sums;
  for (const auto& rows : dealt_rows(log.rewards.size(), kTensorTuning.most_rows)) {
    const PastRounds part = PastRounds::of(log, rows);
    const FeaturedLog featured(part.view(), Vector::Ones(length(rows)), *pilot.tensor, execution);
    sums.merge(sums_of(featured.fit(pilot, record_.logged(), tuning_.variances.multiples),
                       pilot.tensor, length(rows)));
  }
  return sums;
}

IVBANDIT_INLINE std::optional<RowSums> RowEvidence::sums_of_past(const Log& log, Posterior pilot,
                                                                 const Execution& execution) {
  if (pilot.tensor->reads_actions()) return {};
  RewardRows rows(log.contexts.cols());
  for (Index i = 0; i < log.rewards.size(); ++i) {
    const PlayedRound round = round_of(log, i);
    const ArmKey key = round.actions.key(0);
    if (!is_numbered(key) || round.pairs.size() > 0) return {};
    if (pilot.keyed.own_part(key) == nullptr)
      pilot.keyed.own_parts.emplace(key, pilot.prior_part(Vector::Ones(1)));
    rows.add(round.context, key, log.rewards[i], 1);
  }
  Steps steps;
  const Catalogue unread;
  const RowDesign design(rows, rows.size(), unread, pilot.tensor, pilot.keyed.own_keys(), steps);
  const RowSums none;
  RowSums sums;
  steps.then([&] { design.plan_summary(pilot, none, sums); });
  steps.run(execution);
  return sums;
}

}  // namespace ivbandit::detail
