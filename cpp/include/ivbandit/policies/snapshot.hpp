// A policy as it stood at one moment.
#pragma once

#include <memory>
#include <vector>

#include "ivbandit/policies/chooser.hpp"

namespace ivbandit {
namespace detail {
struct Backstage;
}  // namespace detail

// It is immutable, so any number of threads may use one at once, whatever becomes of its policy.
// Copies are cheap. It makes no decisions and takes no rewards.
class Snapshot {
 public:
  // As the policy's methods of these names.
  Vector predict(MatrixView context, MatrixView actions) const;
  RowMatrix predict_batch(const Rounds& rounds, const Execution& execution = {}) const;
  Predictions predict_with_std(const Rounds& rounds, const Execution& execution = {}) const;

  // The probabilities that the policy's next decisions would have had: (n, K), row-major.
  void probabilities(const Rounds& rounds, std::vector<double>& out,
                     const Execution& execution = {}) const;
  Recommendation best(const Rounds& round) const;

  Index action_columns() const { return chooser_.action_columns(); }

 private:
  friend class Policy;
  friend struct detail::Backstage;

  // The learner comes along only where its part in a choice goes beyond its posterior.
  Snapshot(const detail::Chooser& chooser, const detail::AnyLearner& learner, detail::Turn next);

  detail::Chooser chooser_;
  detail::FrozenBeliefs beliefs_;
  std::shared_ptr<const detail::AnyLearner> learner_;
  detail::Turn next_;
};

}  // namespace ivbandit
