// How much each place of a slate is seen, and what a reward there says about the first place.
#pragma once

#include <optional>
#include <vector>

#include "ivbandit/data/reward_summary.hpp"
#include "ivbandit/data/round_store.hpp"

namespace ivbandit::detail {

// In the position-based model, place j is seen with the probability e_j, and an arm that is not
// seen earns 0. Shuffled slates have the same arms at every place, so they measure e_j with no
// model of the arms.
//
// If an arm earns something with the probability g where it is seen, then it was seen in the share
//
//   e (1 - g) / (1 - e g)
//
// of its zeros. Just that share is learnt, as in stochastic EM. So every learner sees the rewards
// of the first place, and needs to know nothing of slates.
class Exposure {
 public:
  void add(const RewardedRound& round);

  // Of the slates to come. It falls as the places become known.
  double shuffled_share() const;

  // That of a place over that of the first.
  double seen(Index place) const;
  // For each place that a slate has had.
  std::vector<double> all_seen() const;

  // What a learner is to be told of a reward, if anything. `expected` is the arm's mean reward in
  // the first place, and `lot` is uniform. Only a zero needs them.
  std::optional<double> at_first_place(const RewardedRound& round, double expected,
                                       double lot) const;

 private:
  friend struct Stored<Exposure>;

  // Over the shuffled slates that had this place, its rewards that were not 0, and those of the
  // first place.
  struct Tally {
    RewardSummary own, first;
  };

  // By which rewards that are not 0 are smaller at this place, where that is plain.
  double factor(Index place) const;

  std::vector<Tally> tallies_;
  RewardRange range_;
  Index slates_ = 0;
};

}  // namespace ivbandit::detail
