#pragma once

#include "ivbandit/evidence/rounds/round_record.hpp"
#include "ivbandit/evidence/rounds/two_coins.hpp"
#include "ivbandit/kernels/feature_tuning.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void RoundRecord::add(RewardedRound round) {
  if (!settings_.uses_instruments) round.chosen = round.taken;
  if (roles_.confounded_context) {
    const double uniform = unit_interval(scramble(rewards_));
    round.probabilities = second_coin(round.probabilities, round.chosen, uniform, probabilities_);
  }
  history_.add(round);
  noncompliance_ = noncompliance_ || round.taken != round.chosen;
  ++rewards_;
  ++unsummed_;
}

IVBANDIT_INLINE bool RoundRecord::outdated() const {
  if (!sums_) return rewards_ > 0;
  const bool unsettled = summed_at_ < kTuning.settled_rows && history_.complete();
  return noncompliance_ != sums_->features().noncompliance ||
         (unsettled && rewards_ >= 2 * summed_at_);
}

IVBANDIT_INLINE bool RoundRecord::sees_novelty(const Features& features) const {
  const auto novel_in = [&](Index latest) {
    const Matrix X = offered(kTuning.offered_rows, latest);
    const Matrix F = features.map()(X);
    const double left = features.map().residuals(X, F).mean();
    const double whole = left + features.map().explained(F).mean();
    return left > kFeatureTuning.novel_multiple * features.usual_residual() +
                      kFeatureTuning.novel_share * whole;
  };
  return rewards_ > 0 && features.map().depends_on_data() &&
         (novel_in(kTuning.newest_rounds) ||
          (unsummed_ > kTuning.offered_rows && novel_in(unsummed_)));
}

IVBANDIT_INLINE void RoundRecord::rebase(const FeaturesPtr& primal, const Picks& used, bool widens,
                                         const Execution& execution) {
  if (rewards_ == 0) return;
  const bool flexible = primal->map().landmarks().has_value();
  const NoiseFeatures* earlier = history_.complete() ? nullptr : &sums_->features().noise;
  const RoundFeatures features{
      primal,
      earlier != nullptr && !widens
          ? *earlier
          : NoiseFeatures::choose(roles_, history_, settings_.dual_kernel, flexible, used, earlier),
      noncompliance_};
  RoundSums sums(features, retention_);
  sums.add(history_, 0, execution);
  if (const auto older = sums_beyond_history(execution))
    sums.merge(older->carried_to(features, execution));
  sums_ = std::move(sums);
  summed_at_ = rewards_;
  unsummed_ = 0;
}

IVBANDIT_INLINE Matrix RoundRecord::played(Index count) const {
  const std::vector<Index> picks = spread_rows(history_.size(), count);
  Matrix X(length(picks), roles_.layout.inputs());
  MatrixOut out(X);
  for (Index i = 0; i < X.rows(); ++i)
    Roles::write_input(history_[picks[i]], history_[picks[i]].chosen, out, i);
  return X;
}

IVBANDIT_INLINE std::optional<TuningProblem> RoundRecord::tuning_problem() const {
  if (rewards_ < kTuning.least_rounds_to_tune) return {};
  const std::vector<Index> picks = spread_rows(history_.size(), kTuning.rows);
  const Index n = length(picks);
  const bool controlled = (roles_.confounded_context || roles_.confounded_arms) &&
                          kTuning.tuning_rows_an_instrument * roles_.layout.instrument < n;
  Matrix instruments(n, controlled ? roles_.layout.instrument : 0);
  Vector y(n);
  for (Index i = 0; i < n; ++i) {
    const RewardedRound round = history_[picks[i]];
    if (controlled) instruments.row(i) = round.instrument(round.chosen).vector();
    y[i] = round.reward;
  }
  const RowSpace space(Vector::Ones(n), instruments.rowwise() - instruments.row(0));
  return TuningProblem{played(kTuning.rows), {space, space.standardised(y)}};
}

IVBANDIT_INLINE double RoundRecord::declined_share() const {
  double declined = 0;
  for (Index i = 0; i < history_.size(); ++i)
    declined += history_[i].taken != history_[i].chosen ? 1 : 0;
  return declined / static_cast<double>(history_.size());
}

IVBANDIT_INLINE std::optional<RoundSums> RoundRecord::sums_beyond_history(
    const Execution& execution) const {
  // A smaller share has been forgotten under a half-life, and would drown in the subtraction.
  constexpr double kForgotten = 1e-6;
  if (history_.complete()) return {};
  RoundSums older = *sums_;
  older.add(history_, history_.size() - unsummed_, execution);
  RoundSums kept(older.features(), retention_);
  kept.add(history_, 0, execution);
  if (kept.rounds() > (1 - kForgotten) * older.rounds()) return {};
  kept.discount(-1);
  older.merge(kept);
  return older;
}

}  // namespace ivbandit::detail
