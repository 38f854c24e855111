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
  const Index K = length(settings_.means);
  scenes.resize(n, K, 0, 0);
  scenes.numbered = true;
  seeds_.resize(n);
  for (Index i = 0; i < n; ++i) {
    if (clicks()) {
      draw_scene(formulas::ClicksRound{K}, settings_.means.data(), random_, i, scenes);
    } else {
      std::copy_n(settings_.means.begin(), K, &scenes.means(i, 0));
      seeds_[i] = random_.bits();
    }
  }
}

IVBANDIT_INLINE double ArmsInstance::reward(const Scenes& scenes, Index round, Index arm) const {
  if (clicks()) return scenes.rewards(round, arm);
  return draw_reward(settings_.family, settings_.means[arm], seeds_[round]);
}

IVBANDIT_INLINE std::optional<FormulaState> ArmsInstance::formula() const {
  if (!clicks()) return {};
  return FormulaState{formulas::ClicksRound{length(settings_.means)}, settings_.means, random_};
}

}  // namespace ivbandit::detail
