// The variance of each arm's gap to the best-looking one, for any features.
#pragma once

#include <vector>

#include "ivbandit/data/forecast.hpp"
#include "ivbandit/model/scoring/kernel_scores.hpp"

namespace ivbandit::detail {

// It holds working memory only. A gap's variance is the squared length, under the posterior's root,
// of the difference between two arms' features.
class GapScorer {
 public:
  // An arm's worth moves by `slopes` times its score: (n K), or empty for ones. Then what all arms
  // share no longer cancels, and `nuisance`: (n, any) holds its features.
  // leaders: (n).  out: (n, K).
  void write(const Posterior& posterior, const Rounds& rounds, KernelScores& arms,
             Span<double> slopes, const MatrixIn& nuisance, const std::vector<Index>& leaders,
             GapVariance* out);

 private:
  struct Pair {
    Index row;
    Index leader;
    double slope;
    double leader_slope;
  };

  void write_gaps(Index K, const MatrixIn& nuisance, const MatrixIn& F, MatrixOut gaps) const;

  std::vector<Pair> pairs_;
  Scratch gaps_, variances_;
};

}  // namespace ivbandit::detail
