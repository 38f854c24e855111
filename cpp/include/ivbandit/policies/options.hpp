// The options that every policy takes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ivbandit/base/limits.hpp"

namespace ivbandit {

struct PolicyOptions {
  std::uint64_t seed = 0;
  Index max_pending = 1'000'000;         // Beyond this many open decisions, the oldest expire.
  Index expire_after = limits::kRounds;  // So does any that is followed by this many others.
  std::optional<double> default_reward;  // What an expired decision is taken to have earned.
  std::vector<std::string> labels;       // The arms' names, if they have any.
  double min_probability = 0;  // A floor under each available arm, for off-policy evaluation later.
};

}  // namespace ivbandit
