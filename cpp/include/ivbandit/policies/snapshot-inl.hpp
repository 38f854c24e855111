#pragma once

#include "ivbandit/policies/recommendation.hpp"
#include "ivbandit/policies/snapshot.hpp"

namespace ivbandit {

IVBANDIT_INLINE Vector Snapshot::predict(MatrixView context, MatrixView actions) const {
  return predict_batch(Rounds::one(context, actions)).transpose();
}

IVBANDIT_INLINE RowMatrix Snapshot::predict_batch(const Rounds& rounds,
                                                  const Execution& execution) const {
  return chooser_.predict(*beliefs_, rounds, false, execution).mean;
}

IVBANDIT_INLINE Predictions Snapshot::predict_with_std(const Rounds& rounds,
                                                       const Execution& execution) const {
  return chooser_.predict(*beliefs_, rounds, true, execution);
}

IVBANDIT_INLINE void Snapshot::probabilities(const Rounds& rounds, std::vector<double>& out,
                                             const Execution& execution) const {
  chooser_.preview(*beliefs_, learner_.get(), rounds, next_, out, execution);
}

IVBANDIT_INLINE Recommendation Snapshot::best(const Rounds& round) const {
  return detail::recommend(chooser_, *beliefs_, round);
}

IVBANDIT_INLINE Snapshot::Snapshot(const detail::Chooser& chooser,
                                   const detail::AnyLearner& learner, detail::Turn next)
    : chooser_(chooser),
      beliefs_(detail::beliefs_of(learner)),
      learner_(detail::reads_offers(learner) || !chooser.layout
                   ? std::make_shared<const detail::AnyLearner>(learner)
                   : nullptr),
      next_(next) {}

}  // namespace ivbandit
