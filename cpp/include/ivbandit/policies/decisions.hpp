// What a policy answers.
#pragma once

#include <functional>
#include <vector>

#include "ivbandit/base/types.hpp"

namespace ivbandit {

// Give `id` back to observe with the reward.
struct Decision {
  Index id = 0;
  Index arm = 0;
  double probability = 0;
  Span<double> probabilities;  // (K). Valid until the policy next chooses.
};

// Several arms, the best place first. Each place is a decision, and their ids are id, id + 1, ...
struct Slate {
  Index id = 0;
  std::vector<Index> arms;            // (k)
  std::vector<double> probabilities;  // (k): that of each of them at its place.
  RowMatrix by_place;                 // (k, K): that of every arm at every place.
};

// An action from an interval, and the density with which it was drawn.
struct IntervalDecision {
  Index id = 0;
  double action = 0;
  double density = 0;
};

// The action that looks best.
struct Recommendation {
  Index arm = 0;  // Its place on a menu.
  // Where an action is one number: that, and a 95% interval for the one that is truly best.
  // Otherwise all three are its place.
  double action = 0;
  double low = 0;
  double high = 0;
  double value = 0;  // What it is expected to earn: value times f, less cost.
};

// The answer to n rounds. Their ids are first_id, first_id + 1, ...
struct Decisions {
  Index first_id = 0;
  std::vector<Index> arms;            // (n)
  std::vector<double> probabilities;  // (n, K), row-major.
};

// The same for n rounds with intervals.
struct IntervalDecisions {
  Index first_id = 0;
  std::vector<double> actions, densities;  // (n) each.
};

// Estimates of f and their standard errors, for n rounds: (n, K) each.
struct Predictions {
  RowMatrix mean;
  RowMatrix std;
};

// A decision with its reward, as off-policy evaluation needs it. The spans last for the call only.
struct LoggedDecision {
  Index id = 0;
  Index arm = 0;
  double probability = 0;
  double reward = 0;
  Span<double> context;
  Span<double> instrument;
};
using DecisionLog = std::function<void(const LoggedDecision&)>;
// For an action from an interval, `probability` is its density and `arm` means nothing.
using IntervalLog = std::function<void(const LoggedDecision&, double action)>;

}  // namespace ivbandit
