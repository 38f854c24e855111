// The bounds of a likelihood-ratio set at the arms on offer.
#pragma once

#include <memory>
#include <vector>

#include "ivbandit/data/rounds.hpp"
#include "ivbandit/data/row_store.hpp"
#include "ivbandit/model/likelihood_set.hpp"

namespace ivbandit::detail {

// It holds working memory only. Each bound takes a fit, so those of arms that recur are kept.
class SetScorer {
 public:
  // Each on the side that its value makes the better.  out: (n, K), row-major.
  void write_bounds(const std::shared_ptr<const LikelihoodSet>& set, const Rounds& rounds,
                    double* out);

 private:
  std::shared_ptr<const LikelihoodSet> set_;
  RowStore asked_;  // [context, action, side]
  std::vector<double> bounds_;
  Tape point_;
};

}  // namespace ivbandit::detail
