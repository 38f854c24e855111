// The learner of OFUL-IV: online two-stage least squares (Della Vecchia and Basu).
#pragma once

#include "ivbandit/learning/no_learner.hpp"

namespace ivbandit::detail {

// As in OFULIVOptions.
struct TwoStageSettings {
  double noise = 0;
  double ridge = 0;
  double delta = 0;
};

// With x = [context, action] and q instruments z, summed over the rewards so far:
//
//   G = Z'Z + ridge I,      H = X'Z G^-1 Z'X + ridge I,      beta = H^-1 X'Z G^-1 Z'y
//
// The confidence set is  |b - beta|_H^2 <= 2 noise^2 log(sqrt(det(G / ridge)) / delta).
// The paper gives each arm its instruments. Where they belong to the round, the action is an
// instrument of itself, and where there are none, so is the context.
class TwoStageLearner : public NoLearner {
 public:
  explicit TwoStageLearner(TwoStageSettings settings);

  void check_layout(const Layout& layout, Index arms) const;
  bool learns_every_round() const { return true; }
  void start(const Layout& layout);
  void add(const RewardedRound& round, const Execution& execution);
  void add_log(const Log& log, const Execution& execution);

 private:
  friend struct Stored<TwoStageLearner>;

  void publish();

  TwoStageSettings settings_;
  Index exogenous_ = 0;  // So many of the last columns of x are in z too.
  FeaturesPtr features_;
  Matrix sums_;  // Z' [Z X y]
};

}  // namespace ivbandit::detail
