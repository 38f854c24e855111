// The bounds of a likelihood-ratio set at the arms on offer.
#pragma once

#include <memory>
#include <vector>

#include "ivbandit/data/rounds.hpp"
#include "ivbandit/data/row_store.hpp"
#include "ivbandit/regression/likelihood_set.hpp"

namespace ivbandit::detail {

// It holds working memory only. Each bound takes a fit, so those of arms that recur are kept.
class SetScorer {
 public:
  // Each on the side that its value makes the better.  out: (n, K), row-major.
  void write_bounds(const std::shared_ptr<const LikelihoodSet>& set, const Rounds& rounds,
                    double* out) {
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

 private:
  std::shared_ptr<const LikelihoodSet> set_;
  RowStore asked_;  // [context, action, side]
  std::vector<double> bounds_;
  Tape point_;
};

}  // namespace ivbandit::detail
