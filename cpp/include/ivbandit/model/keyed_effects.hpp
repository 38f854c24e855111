// The keyed blocks of a posterior: coefficients that each arm, and each level of a category, has to
// itself.
#pragma once

#include <map>
#include <set>

#include "ivbandit/model/tensor_features.hpp"

namespace ivbandit::detail {

// An effect for each level, added to the score when its column is set. They count as independent.
struct LevelEffects {
  Vector means;
  Vector variances;

  static LevelEffects unknown(Index levels, double variance) {
    return {Vector::Zero(levels), Vector::Constant(levels, variance)};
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
};

struct KeyedEffects {
  LevelEffects levels;
  // Arms have parts of their own if they are numbered or are seen to recur, up to this many.
  Index most_own_parts = 0;
  std::map<ArmKey, OwnPart> own_parts;
  Vector own_variances;           // The prior's, of w_a,
  double own_level_variance = 0;  // and of an arm's own effect of a level.
  Vector given;                   // The theta that the last fit found.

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
