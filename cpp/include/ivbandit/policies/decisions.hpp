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

// The answer to n rounds. Their ids are first_id, first_id + 1, ...
struct Decisions {
  Index first_id = 0;
  std::vector<Index> arms;            // (n)
  std::vector<double> probabilities;  // (n, K), row-major.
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

}  // namespace ivbandit
