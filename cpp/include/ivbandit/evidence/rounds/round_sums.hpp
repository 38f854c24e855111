// Evidence from live rounds: the second moments of their rows, which serve both the regression and
// the instruments' moment conditions.
#pragma once

#include <utility>
#include <vector>

#include "ivbandit/evidence/moments.hpp"
#include "ivbandit/evidence/rounds/round_rows.hpp"

namespace ivbandit::detail {

class RoundSums {
 public:
  RoundSums() = default;

  // `retention` is the share of its weight that a round keeps when another arrives.
  RoundSums(RoundFeatures features, double retention)
      : features_(std::move(features)), retention_(retention) {
    const RowParts parts = features_.parts();
    played_ = Moments(parts.size(), parts.size());
    if (has_confounded_arms()) offered_ = Moments(parts.duals + parts.taken, parts.duals);
  }

  // Adds the history's rounds from `from` on, which ages those before.
  void add(const History& history, Index from, const Execution& execution = {});
  void merge(const RoundSums& other);

  // Makes every round so far count `factor` times as much.
  void discount(double factor) {
    played_.discount(factor);
    offered_.discount(factor);
    rounds_ *= factor;
  }

  // The same evidence over other features. Before
  // the first case of non-compliance, the arm chosen was the arm taken.
  RoundSums carried_to(RoundFeatures next, const Execution& execution = {}) const;

  const RoundFeatures& features() const { return features_; }
  // The number of rounds, discounted by age.
  double rounds() const { return rounds_; }
  const Moments& played() const { return played_; }

  bool has_confounded_arms() const { return features_.noise.roles.confounded_arms; }
  // Then these are [psi, phi] of every arm on offer, whether it was available or not.
  const Moments& offered() const { return offered_; }
  double arms_offered() const { return offered_.weight(); }

 private:
  friend struct Stored<RoundSums>;

  void add_rounds(const History& history, Span<Index> which, const RowParts& parts, Moments& sums,
                  const Execution& execution);
  void add_offered(Span<RewardedRound> rounds);

  double weight_at_age(Index age) const {
    return retention_ == 1 ? 1 : std::pow(retention_, static_cast<double>(age));
  }

  RoundFeatures features_;
  double retention_ = 1;
  Moments played_;
  Moments offered_;
  double rounds_ = 0;

  // Working memory.
  RoundRows writer_;
  Scratch rows_, arm_rows_;
  std::vector<double> weights_, arm_weights_;
  std::vector<Index> certain_, others_;
};

}  // namespace ivbandit::detail
