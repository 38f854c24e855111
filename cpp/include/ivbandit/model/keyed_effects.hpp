// The keyed blocks of a posterior: coefficients that each arm, and each level of a category, has to
// itself.
#pragma once

#include <map>
#include <set>

#include "ivbandit/model/tensor_features.hpp"
#include "ivbandit/model/tensor_tuning.hpp"

namespace ivbandit::detail {

// What a level adds to the score of a row that sets it. Effects count as independent.
struct Effect {
  double mean = 0;
  double variance = 0;
};

// Only the levels that have had a reward take room.
struct LevelEffects {
  std::map<Index, Effect> known;

  // Of these levels together, where an unknown one has this variance.
  Effect sum(Span<Index> levels, double prior) const {
    Effect total;
    for (const Index level : levels) {
      const auto found = known.find(level);
      total.mean += found == known.end() ? 0 : found->second.mean;
      total.variance += found == known.end() ? prior : found->second.variance;
    }
    return total;
  }

  void scale(double factor) {
    for (auto& [level, effect] : known) effect.mean *= factor;
  }
};

// An arm's v_a and its effects of the levels, given that theta is what the last fit found.
struct OwnPart {
  Vector mean;
  // With covariance = root root'. Every round reads that of every arm, so it has single precision.
  PackedRoot<float> root;
  LevelEffects levels;
  double noise = 1;  // The variance that the fit took the arm's rewards to have,
  // and what its residuals say of that: a sum of squares and its degrees of freedom.
  double squares = 0;
  double residual_rows = 0;
  // For an item, the psi at which the mean holds. Its score follows theta from there.
  Vector action = {};
  bool is_new = false;  // Whether it has been in no fit yet.
};

struct KeyedEffects {
  LevelEffects levels;
  double level_variance = kTensorTuning.category;  // The prior's,
  double crossed_variance = 0;                     // and that of a crossed level.

  // Arms have parts of their own if they are named or are seen to recur, up to this many.
  Index most_own_parts = 0;
  std::map<ArmKey, OwnPart> own_parts;
  double rewards_an_item = kInfinity;  // On average, over those that have a part.
  Vector own_variances;                // The prior's, of w_a,
  double own_level_variance = 0;       // and of an arm's own effect of a level.
  Vector given;                        // The theta that the last fit found.

  const OwnPart* own_part(ArmKey key) const {
    const auto found = own_parts.find(key);
    return found == own_parts.end() ? nullptr : &found->second;
  }

  std::set<ArmKey> own_keys() const {
    std::set<ArmKey> keys;
    for (const auto& [key, part] : own_parts) keys.insert(keys.end(), key);
    return keys;
  }
};

}  // namespace ivbandit::detail
