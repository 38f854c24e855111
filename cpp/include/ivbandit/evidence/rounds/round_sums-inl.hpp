#pragma once

#include "ivbandit/evidence/rounds/round_sums.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void RoundSums::add(const History& history, Index from,
                                    const Execution& execution) {
  constexpr Index kWorthMerging = 48;  // Fewer rounds save less than the merge below costs.
  const RowParts parts = features_.parts();
  if (retention_ < 1) discount(weight_at_age(history.size() - from));
  certain_.clear();
  others_.clear();
  const bool apart = parts.expected > 0 && history.size() - from >= kWorthMerging;
  for (Index i = from; i < history.size(); ++i) {
    const RewardedRound round = history[i];
    (apart && round.probabilities[round.chosen] == 1 ? certain_ : others_).push_back(i);
  }
  add_rounds(history, others_, parts, played_, execution);
  if (certain_.empty()) return;
  // Where the choice was certain, the expected features repeat those of the arm chosen.
  const RowParts narrow = parts.without_expected();
  Moments sums(narrow.size(), narrow.size());
  add_rounds(history, certain_, narrow, sums, execution);
  played_.merge(
      sums.picked(Picks()
                      .run(0, parts.first_chosen())
                      .run(narrow.first_chosen(), narrow.size() - narrow.first_chosen())));
}

IVBANDIT_INLINE void RoundSums::merge(const RoundSums& other) {
  require(features_ == other.features_, "evidence over different features cannot be merged");
  played_.merge(other.played_);
  offered_.merge(other.offered_);
  rounds_ += other.rounds_;
}

IVBANDIT_INLINE RoundSums RoundSums::carried_to(RoundFeatures next,
                                                const Execution& execution) const {
  const AffineMap primal = carry_map(*features_.primal, *next.primal);
  const RowParts from = features_.parts();
  const RowParts to = next.parts();
  AffineMap played = AffineMap::zero(to.size(), from.size());
  const auto of_noise = [](const FeaturesPtr& old, const FeaturesPtr& wider) {
    return old ? carry_map(*old, *wider) : AffineMap::identity(0);
  };
  const AffineMap duals = of_noise(features_.noise.duals, next.noise.duals);
  played.set(0, 0, of_noise(features_.noise.controls, next.noise.controls))
      .set(to.controls, from.controls, duals);
  if (to.expected > 0) played.set(to.first_expected(), from.first_expected(), primal);
  if (to.chosen > 0) played.set(to.first_chosen(), from.first_chosen(), primal);
  played.set(to.first_taken(), from.first_taken(), primal);
  played.set(to.size() - 1, from.size() - 1, AffineMap::identity(1));

  RoundSums result = *this;
  result.features_ = std::move(next);
  result.played_ = played_.mapped(played, to.size(), execution);
  if (has_confounded_arms()) {
    AffineMap offered = AffineMap::zero(to.duals + to.taken, offered_.size());
    offered.set(0, 0, duals).set(to.duals, from.duals, primal);
    result.offered_ = offered_.mapped(offered, to.duals, execution);
  }
  return result;
}

IVBANDIT_INLINE void RoundSums::add_rounds(const History& history, Span<Index> which,
                                           const RowParts& parts, Moments& sums,
                                           const Execution& execution) {
  writer_.in_blocks(history, which, [&](Span<RewardedRound> rounds, Span<Index> places) {
    execution.checkpoint();
    auto rows = rows_.matrix(rounds.size() + 1, parts.size());
    writer_.write(features_, rounds, parts, rows.topRows(rounds.size()));
    if (retention_ == 1 && !has_confounded_arms()) {
      rounds_ += static_cast<double>(rounds.size());
      return sums.add(rows);
    }
    weights_.clear();
    for (const Index i : places) weights_.push_back(weight_at_age(history.size() - 1 - i));
    rounds_ += total(weights_);
    if (has_confounded_arms()) add_offered(rounds);
    sums.add(rows, weights_);
  });
}

IVBANDIT_INLINE void RoundSums::add_offered(Span<RewardedRound> rounds) {
  arm_weights_.clear();
  for (Index i = 0; i < rounds.size(); ++i)
    arm_weights_.insert(arm_weights_.end(), rounds[i].arms(), weights_[i]);
  auto rows = arm_rows_.matrix(length(arm_weights_) + 1, offered_.size());
  writer_.write_offered(features_, rounds, rows.topRows(length(arm_weights_)));
  offered_.add(rows, arm_weights_);
}

}  // namespace ivbandit::detail
