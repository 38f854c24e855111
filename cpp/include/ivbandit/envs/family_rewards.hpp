// Rewards that are drawn from an exponential family.
#pragma once

#include <algorithm>
#include <utility>

#include "ivbandit/model/family.hpp"

namespace ivbandit::detail {

// The ends of the open interval of means that rewards can be drawn around.
inline std::pair<double, double> drawable_means(const Family& family) {
  constexpr double kLargestMean = 1e12;  // Counts drawn around it are still exact.
  return family.with_rules([&](auto rules) {
    return std::pair(std::max(rules.kLeastMean, -kLargestMean),
                     std::min(rules.kMostMean, +kLargestMean));
  });
}

inline double draw_reward(const Family& family, double mean, std::uint64_t seed) {
  Random random(seed);
  return family.with_rules(
      [&](auto rules) { return rules.draw(mean, family.dispersion(), random); });
}

}  // namespace ivbandit::detail
