#pragma once

#include "ivbandit/policies/backstage.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void Backstage::add_share(Policy& pilot, const LogShare& share,
                                          const Execution& execution) {
  pilot.trace_.merge(share.trace);
  if (!share.suits_pilot || share.rows() == 0) return;
  std::get<GuardedLearners>(pilot.learner_).add_share(share, execution);
  pilot.chooser_.seen.merge(share.rewards.signs);
  pilot.epoch_end_ = pilot.clock();
}

IVBANDIT_INLINE void Backstage::show(Policy& policy, const Rounds& shown) {
  const Rounds& round = policy.checked(shown, policy.scorers_.offer);
  if (!has_started(policy)) policy.start(Layout::of(round));
  if (reads_offers(policy.learner_))
    std::visit([&](auto& learner) { learner.offer(round); }, policy.learner_);
}

IVBANDIT_INLINE std::vector<double> Backstage::probabilities(const Policy& policy,
                                                             const Rounds& rounds, Index places,
                                                             const Execution& execution) {
  const Turn turn{policy.rounds(), -limits::kRounds};
  std::vector<double> out;
  if (places == 0)
    policy.chooser_.preview(policy.beliefs(), &policy.learner_, rounds, turn, out, execution);
  for (Index i = 0; i < rounds.size && places != 0; ++i) {
    execution.checkpoint();
    const SlatePlan plan = policy.chooser_.plan_slate(policy.beliefs(), &policy.learner_,
                                                      rounds.segment(i, 1), places, turn.after(i));
    out.resize(rounds.size * places * rounds.arms);
    plan.write_probabilities(&out[i * places * rounds.arms]);
  }
  return out;
}

IVBANDIT_INLINE void Backstage::check_outcome(const Policy& policy, Index arms, Index chosen,
                                              double reward, std::optional<Index> taken) {
  RewardedRound round{{}, taken.value_or(chosen), reward};
  round.actions = MatrixView(nullptr, std::max(arms, chosen + 1), 0);
  round.chosen = chosen;
  round.density = arms == 0 ? 1 : 0;
  Ledger::check_taken(round, taken.has_value());
  check_reward(policy, round);
}

IVBANDIT_INLINE void Backstage::decide_unbooked(Policy& policy, const Rounds& rounds, Index waiting,
                                                std::vector<double>& probabilities,
                                                std::vector<Draw>& draws) {
  policy.scorers_.lots_suffice = true;
  const double* lots = policy.assign(rounds, waiting, probabilities, {});
  policy.scorers_.lots_suffice = false;
  draws.resize(rounds.size);
  for (Index i = 0; i < rounds.size; ++i) draws[i] = policy.ledger_.draw_from(rounds, i, lots);
  policy.ledger_.count_unbooked(rounds.size, 0);
}

IVBANDIT_INLINE void Backstage::learn(Policy& policy, const Rounds& shown, const Proposal& made,
                                      double reward, std::optional<Index> taken,
                                      const Execution& execution) {
  Offer offer;
  const Rounds& rounds = policy.checked(shown, offer);
  require(rounds.size == 1 && length(made.probabilities) == rounds.arms && made.draw.arm >= 0 &&
              made.draw.arm < rounds.arms && (made.draw.density > 0) != rounds.interval.empty(),
          "the decision does not belong to its round");
  const Place& place = made.draw.place;
  require(place.count <= limits::kPlaces && place.index >= 0 &&
              place.index < std::max<Index>(place.count, 1),
          "the decision has no such place");
  require_finite(Span<double>(made.probabilities), "the probabilities", 2);
  check_outcome(policy, rounds.interval.empty() ? rounds.arms : 0, made.draw.arm, reward, taken);
  if (policy.epoch_due()) policy.end_epoch(execution);
  show(policy, shown);
  RewardedRound round{made.draw.played(rounds, 0, made.probabilities), 0, reward};
  round.taken = taken.value_or(round.chosen);
  policy.ledger_.adopt(round, [&](const RewardedRound& each) { policy.learn(each, execution); });
  policy.after_observing(execution);
}

}  // namespace ivbandit::detail
