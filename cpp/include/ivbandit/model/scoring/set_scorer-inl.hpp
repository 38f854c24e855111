#pragma once

#include "ivbandit/model/scoring/set_scorer.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void SetScorer::write_bounds(const std::shared_ptr<const LikelihoodSet>& set,
                                             const Rounds& rounds, double* out) {
  const Index columns = Layout::of(rounds).inputs();
  if (set_ != set || asked_.size() > 2 * limits::kNumberedArms) {
    set_ = set;
    asked_ = RowStore(columns + 1);
    bounds_.clear();
  }
  for (Index i = 0; i < rounds.size; ++i) {
    for (Index a = 0; a < rounds.arms; ++a) {
      const double side = std::copysign(1.0, rounds.value_of(i, a));
      point_.clear();
      point_.append(rounds.context(i), rounds.menu(i)[a], Span<double>(&side, 1));
      const Index place = asked_.intern({point_.data(), point_.size()});
      if (place == length(bounds_)) bounds_.push_back(set->bound({point_.data(), columns}, side));
      *out++ = bounds_[place];
    }
  }
}

}  // namespace ivbandit::detail
