#pragma once

#include "ivbandit/evidence/rounds/linked_rounds.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void LinkedRounds::count(const RewardSigns& more) {
  signs_.merge(more);
  if (family_) return;
  if (regression_ && LinkRule::rules_out(signs_, regression_->response)) regression_.reset();
  if (!long_logs_.empty() &&
      LinkRule::rules_out(signs_, long_logs_.begin()->second.regression().response))
    long_logs_.clear();
}

IVBANDIT_INLINE void LinkedRounds::add_long_log(Index place, const std::optional<KeptRows>& earlier,
                                                const Sample& rows, const Told& told,
                                                const Execution& execution) {
  if (const auto found = long_logs_.find(place); found != long_logs_.end())
    return found->second.add(rows, execution);
  if (!earlier) return;
  const auto regression = is_bound() ? regression_ : choose(told, execution);
  if (!regression) return;
  SampleStore store(rows.X.cols(), rows.Z.cols());
  long_logs_.try_emplace(place, *regression, joined(earlier->view(), rows, store), execution);
  if (!is_bound()) regression_.reset();  // The next expansion takes the log's.
}

IVBANDIT_INLINE Matrix LinkedRounds::information_of(Index place, const Sample& rows,
                                                    const Execution& execution) const {
  const auto found = long_logs_.find(place);
  return found == long_logs_.end() ? Matrix() : found->second.information_of(rows, execution);
}

IVBANDIT_INLINE void LinkedRounds::merge(Index place, const Matrix& information) {
  if (const auto found = long_logs_.find(place); found != long_logs_.end())
    found->second.merge(information);
}

IVBANDIT_INLINE void LinkedRounds::carry_to(const FeaturesPtr& features) {
  for (auto& [place, log] : long_logs_) log.carry_to(features);
  if (!regression_) return;
  for (Matrix* information : {&past_, &older_, &live_})
    *information = regression_->carried(*information, *features);
  regression_->features = features;
}

IVBANDIT_INLINE void LinkedRounds::keep_oldest(const RoundRecord& live,
                                               const Execution& execution) {
  if (!regression_) return;
  const Index count = live.history().size_of_older_half();
  Matrix older = older_ * std::pow(retention_, static_cast<double>(count));
  older += regression_->information(rounds_of(live, 0, count), older, execution);
  older_ = std::move(older);
  has_older_ = true;
}

IVBANDIT_INLINE bool LinkedRounds::is_stale(const Told& told) const {
  const Index live = told.live.rewards();
  const bool grown =
      static_cast<double>(live) >= kTuning.linked_growth * static_cast<double>(expanded_at_) ||
      std::pow(retention_, static_cast<double>(live - expanded_at_)) < kTuning.linked_fading;
  return told.past.logged_rows() != logged_rows_ || (grown && live != expanded_at_);
}

IVBANDIT_INLINE void LinkedRounds::expand(const Told& told, const Posterior& last, double variance,
                                          const Execution& execution) {
  const Index rounds = told.live.history().size();
  const Index logged = told.past.logged_rows();
  const bool has_more_logs = std::exchange(logged_rows_, logged) != logged;
  expanded_at_ = told.live.rewards();
  // Features and link are chosen anew while no rounds depend on them.
  const bool renews = !is_bound() && (expanded_at_ + logged >= 2 * chosen_at_ || has_more_logs);
  if (renews) {
    chosen_at_ = expanded_at_ + logged;
    has_older_ = false;
    regression_ = choose(told, execution);
    if (regression_) older_ = regression_->no_information();
  }
  if (!regression_) return;
  if (renews || has_more_logs) expand_past(told.past, variance, execution);
  live_ = older_ * std::pow(retention_, static_cast<double>(rounds));
  if (rounds == 0) return;
  Vector variances = regression_->model(past_).prior_precision().cwiseInverse();
  const Trust trust = trust_of(last);
  if (trust.drift > 0) variances.tail(last.prior_variances.size()) = last.prior_variances;
  live_ += regression_->information(rounds_of(told.live, 0, rounds),
                                    live_ + trust.tempered(past_, variances, execution), execution);
}

IVBANDIT_INLINE void LinkedRounds::pose(const Told& told, const Posterior& last,
                                        Problem& problem) const {
  Posterior& next = problem.posterior.emplace();
  next.features = regression_->features;
  next.response() = regression_->response;
  problem.model = regression_->model(live_);
  problem.effort = {kTuning.second_stage_steps};
  if (told.past.rows() == 0) return;
  problem.model.sources.push_back(Source::exact(past_));
  problem.model.trust = trust_of(last);
  // The past is weighed once the variances have nearly settled.
  if (told.live.rewards() > 0)
    problem.effort = {kTuning.cold_steps + kTuning.second_stage_steps, 0, kTuning.cold_steps};
}

IVBANDIT_INLINE std::optional<LinkedRegression> LinkedRounds::choose(
    const Told& told, const Execution& execution) const {
  if (!long_logs_.empty()) return long_logs_.begin()->second.regression();
  if (!family_ && signs_.negative > 0) return {};
  Index most = told.live.history().size();
  const Index recent = std::min(most, 2 * kTuning.rows);
  LinkedRows largest = most > 0 ? rounds_of(told.live, most - recent, recent) : LinkedRows();
  if (!largest.can_be_controlled()) return {};
  for (const LogEvidence& log : told.past.logs()) {
    LinkedRows rows = LinkedRows::of(spread_rows_of(log.kept().view(), 2 * kTuning.rows).view());
    if (!rows.can_be_controlled()) return {};
    if (log.kept().seen() <= most) continue;
    most = log.kept().seen();
    largest = std::move(rows);
  }
  return LinkedRegression::choose(told.features, largest, signs_, family_, execution);
}

IVBANDIT_INLINE void LinkedRounds::expand_past(const PastEvidence& past, double variance,
                                               const Execution& execution) {
  past_ = regression_->no_information();
  if (const auto& belief = past.belief())
    past_ = belief->credence(variance) *
            belief->form(regression_->response, *regression_->features, execution);
  for (Index place = 0; place < length(past.logs()); ++place) {
    if (const auto found = long_logs_.find(place); found != long_logs_.end()) {
      past_ += found->second.information(execution);
    } else {
      regression_->add(past.logs()[place].kept().view(), past_, execution);
    }
  }
}

IVBANDIT_INLINE Trust LinkedRounds::trust_of(const Posterior& last) const {
  const bool is_ours = !last.is_linear() && same_features(last.features, regression_->features);
  return is_ours ? last.trust.value_or(Trust()) : Trust();
}

IVBANDIT_INLINE LinkedRows LinkedRounds::rounds_of(const RoundRecord& live, Index first,
                                                   Index count) const {
  const History& history = live.history();
  const Roles& roles = live.roles();
  const Index all = roles.confounded_arms ? 3 * count : count;
  Matrix X(all, roles.layout.inputs());
  LinkedRows rows{{}, Vector(count), Vector(count), {}};
  FirstStageRows& stage = rows.first_stage;
  stage.instruments.resize(all, roles.layout.instrument);
  stage.weights.setOnes(all);
  MatrixOut out(X);
  for (Index i = 0; i < all; ++i) {
    const RewardedRound round = history[first + i % count];
    const Index arm = i < count ? round.chosen : static_cast<Index>(scramble(i) % round.arms());
    Roles::write_input(round, arm, out, i);
    stage.instruments.row(i) = round.instrument(arm).vector();
    if (i >= count) continue;
    rows.y[i] = round.reward;
    rows.weights[i] = std::pow(retention_, static_cast<double>(count - 1 - i));
    if (roles.confounded_arms) stage.weights[i] = 0;
  }
  Picks treatments;
  for (Index j = 0; j < X.cols(); ++j) {
    const bool exogenous = j < roles.layout.context ? std::binary_search(roles.exogenous.begin(),
                                                                         roles.exogenous.end(), j)
                                                    : !roles.confounded_arms;
    if (!exogenous) treatments.push_back(j);
  }
  stage.treatments = X(Eigen::indexing::all, Span<Index>(treatments));
  stage.controls = X(Eigen::indexing::all, roles.exogenous);
  rows.X = X.topRows(count);
  return rows;
}

}  // namespace ivbandit::detail
