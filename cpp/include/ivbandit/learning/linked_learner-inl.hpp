#pragma once

#include <utility>

#include "ivbandit/learning/linked_learner.hpp"
#include "ivbandit/model/tensor_tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void LinkedLearner::keep_oldest(const Learner& source, const Execution& execution) {
  if (!regression_) return;
  const Index count = source.history().size_of_older_half();
  Matrix older = older_ * std::pow(retention_, static_cast<double>(count));
  older += regression_->information(rounds_of(source, 0, count), older, execution);
  older_ = std::move(older);
  has_older_ = true;
}

IVBANDIT_INLINE void LinkedLearner::add_long_log(const std::optional<KeptRows>& earlier,
                                                 const Learner& source, const Log& log,
                                                 const Execution& execution) {
  const LogRows rows = source.rows_of(log);
  if (long_log_) return long_log_->add(rows.view(), execution);
  if (!earlier) return;
  const auto regression = is_bound() ? regression_ : choose(source, execution);
  if (!regression) return;
  SampleStore store(rows.X.cols(), rows.Z.cols());
  long_log_.emplace(*regression,
                    earlier->seen() > 0 ? joined(earlier->view(), rows.view(), store) : rows.view(),
                    execution);
  if (!is_bound()) regression_.reset();  // The next fit takes the log's.
}

IVBANDIT_INLINE void LinkedLearner::refit(const Learner& source, const Execution& execution) {
  const Index live = source.live_rows();
  const Index logged = source.log() != nullptr ? source.log()->seen() : 0;
  const bool grown =
      static_cast<double>(live) >= kTensorTuning.least_growth * static_cast<double>(fitted_at_) ||
      std::pow(retention_, static_cast<double>(live - fitted_at_)) < kFaded;
  if (source.posterior().empty() || (logged == logged_rows_ && (!grown || live == fitted_at_)))
    return;
  LinkedLearner next = *this;
  next.fit(source, logged, execution);
  *this = std::move(next);
}

IVBANDIT_INLINE void LinkedLearner::fit(const Learner& source, Index logged,
                                        const Execution& execution) {
  const Index rounds = source.history().size();
  fitted_at_ = source.live_rows();
  // Features and link are chosen anew while no rounds depend on them.
  const bool renews =
      !is_bound() && (fitted_at_ + logged >= 2 * chosen_at_ || logged != logged_rows_);
  if (renews) renew(source, logged, execution);
  if (regression_ && (renews || logged != logged_rows_)) {
    logged_ = long_log_ ? long_log_->information(execution) : regression_->no_information();
    if (logged > 0 && !long_log_) regression_->add(source.log()->view(), logged_, execution);
  }
  logged_rows_ = logged;
  if (!regression_) return;
  live_ = older_ * std::pow(retention_, static_cast<double>(rounds));
  if (rounds > 0)
    live_ +=
        regression_->information(rounds_of(source, 0, rounds), live_ + told(execution), execution);
  if (logged > 0) {
    Model model = regression_->model(live_ + told(execution));
    model.maximise_evidence(kTuning.cold_steps, execution);
    variances_ = model.prior_precision().cwiseInverse();
    trust_ = rounds > 0 ? Trust::weighed(logged_, live_, variances_, execution) : Trust();
  }
  solve(execution);
}

IVBANDIT_INLINE void LinkedLearner::renew(const Learner& source, Index logged,
                                          const Execution& execution) {
  chosen_at_ = fitted_at_ + logged;
  has_older_ = false;
  trust_.reset();
  regression_ = long_log_ ? long_log_->regression() : choose(source, execution);
  if (regression_) older_ = regression_->no_information();
}

IVBANDIT_INLINE std::optional<LinkedRegression> LinkedLearner::choose(
    const Learner& source, const Execution& execution) const {
  if (!family_ && signs_.negative > 0) return {};
  const Index rounds = source.history().size();
  const Index recent = std::min(rounds, 2 * kTuning.rows);
  const Index logged = source.log() != nullptr ? source.log()->seen() : 0;
  const LinkedRows live = rounds > 0 ? rounds_of(source, rounds - recent, recent) : LinkedRows();
  const LinkedRows past =
      logged > 0 ? LinkedRows::of(spread_rows_of(source.log()->view(), 2 * kTuning.rows).view())
                 : LinkedRows();
  if (!live.can_be_controlled() || !past.can_be_controlled()) return {};
  return LinkedRegression::choose(source.features(), logged > rounds ? past : live, signs_, family_,
                                  execution);
}

IVBANDIT_INLINE Matrix LinkedLearner::told(const Execution& execution) const {
  return trust_ ? trust_->tempered(logged_, variances_, execution) : logged_;
}

IVBANDIT_INLINE void LinkedLearner::solve(const Execution& execution) {
  Model model = regression_->model(live_ + told(execution));
  ModelFit found = model.maximise_evidence(kTuning.second_stage_steps, execution);
  const Features& features = *regression_->features;
  Posterior next;
  next.features = regression_->features;
  next.family = regression_->response.family;
  next.offset = regression_->response.centre;
  next.unit = regression_->response.unit;
  next.mean = found.mean;
  next.root = std::move(found.root);
  next.prior_variances = model.prior_precision().tail(features.size()).cwiseInverse();
  next.per_residual = model.groups.back().variance.value * features.residual_unit();
  next.degrees_of_freedom = found.degrees_of_freedom.tail(length(features.groups())).sum();
  posterior_ = std::move(next);
}

IVBANDIT_INLINE LinkedRows LinkedLearner::rounds_of(const Learner& source, Index first,
                                                    Index count) const {
  const History& history = source.history();
  const Roles roles = source.roles();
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
