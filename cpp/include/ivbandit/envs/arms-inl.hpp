#pragma once

#include "ivbandit/envs/arms.hpp"
#include "ivbandit/envs/family_rewards.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void ArmsInstance::Settings::check() const {
  require_between<Index>(length(means), 1, limits::kNumberedArms, "the number of means");
  const auto [least, most] = drawable_means(family);
  const bool ends_count = family.is(FamilyKind::kBernoulli);
  for (const double mean : means) {
    require(ends_count ? mean >= 0 && mean <= 1 : mean > least && mean < most,
            "in this family the means must lie between ", least, " and ", most, ", got ", mean);
  }
}

IVBANDIT_INLINE void ArmsInstance::draw(Index n, Scenes& scenes) {
  scenes.resize(1, length(settings_.means), 0, 0);
  scenes.contexts.resize(n, 0);
  scenes.instruments.resize(n, 0);
  scenes.numbered = true;
  std::copy(settings_.means.begin(), settings_.means.end(), scenes.means.data());
  bits_.resize(n);
  Random random = random_;  // A copy can stay in registers.
  for (std::uint64_t& bits : bits_) bits = random.bits();
  random_ = random;
}

IVBANDIT_INLINE double ArmsInstance::reward(const Scenes& /*scenes*/, Index round,
                                            Index arm) const {
  const double mean = settings_.means[arm];
  if (settings_.family.is(FamilyKind::kBernoulli))
    return static_cast<double>(unit_interval(bits_[round]) < mean);
  return draw_reward(settings_.family, mean, bits_[round]);
}

}  // namespace ivbandit::detail
