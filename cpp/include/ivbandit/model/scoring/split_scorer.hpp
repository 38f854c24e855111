// Scores and the variances of gaps, several times sooner, for rounds of the same arms under a
// polynomial kernel. The variance of a gap is then a small quadratic form in the context's
// monomials.
#pragma once

#include <vector>

#include "ivbandit/data/forecast.hpp"
#include "ivbandit/kernels/split_features.hpp"
#include "ivbandit/model/posterior.hpp"

namespace ivbandit::detail {

// It holds working memory only.
class SplitScorer {
 public:
  // Returns false, and reads nothing, for rounds that it cannot score or would be slower at.
  bool read(const Posterior& posterior, const Rounds& rounds);

  // out: (n, K), row-major. It leaves out the features' centre, which all arms share.
  void write_scores(const Posterior& posterior, double* out) {
    split_.evaluate(posterior.constant * posterior.theta[posterior.nuisance()], out);
  }

  // leaders: (n).  out: (n, K).  Returns false if rounding would spoil a variance.
  bool write_gap_variances(const Posterior& posterior, const std::vector<Index>& leaders,
                           GapVariance* out);

 private:
  MatrixView actions_of(const Rounds& rounds);
  bool write_for_leader(const Posterior& posterior, Index leader, GapVariance* out);

  // [Q, q]: (G, G + 1).  With m the context's monomials, the gap between two arms has
  // the posterior variance  m' Q m  and the prior variance  q . m^2.
  Scratch::Block form_of(const Posterior& posterior, Index arm, Index leader, Index G);

  SplitFeatures split_;
  // What the arms and coefficients in split_ are of.
  RowMatrix identity_;  // The actions of numbered arms.
  Tape actions_;
  std::shared_ptr<const char> lineage_;
  Index updates_ = 0;

  std::vector<Index> led_;  // The rounds that one arm leads.
  Scratch monomials_, pushed_, sums_, form_, gaps_, loadings_;
};

}  // namespace ivbandit::detail
