#pragma once

#include <array>
#include <cmath>

#include "ivbandit/envs/traps.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void LotteryInstance::draw(Index n, Scenes& scenes) {
  constexpr std::array<double, 3> kSteady{1, 0.9, 0.8};
  const auto [chance, noise] = settings_;
  scenes.resize(n, 4, 0, 0);
  scenes.actions.setIdentity(4, 4);
  for (Index i = 0; i < n; ++i) {
    const double error = random_.normal();
    for (Index a = 0; a < 3; ++a) scenes.set(i, a, kSteady.at(a), 0.3 * error);
    scenes.set(i, 3, 2, (random_.uniform() < chance ? 2 / chance : 0) - 2 + noise * error);
  }
}

IVBANDIT_INLINE void SmallRegionInstance::draw(Index n, Scenes& scenes) {
  scenes.resize(n, 2, 1, 0);
  scenes.actions.setIdentity(2, 2);
  for (Index i = 0; i < n; ++i) {
    const double c = scenes.contexts(i, 0) = random_.uniform();
    const double error = random_.normal() / 2;
    scenes.set(i, 0, c, error);
    scenes.set(i, 1, c + (c >= start_ && c < start_ + share_ ? 3 : -0.5), error);
  }
}

IVBANDIT_INLINE void LinesInstance::draw(Index n, Scenes& scenes) {
  constexpr Index kSpoiltRound = 50;
  scenes.resize(n, 3, settings_.messy ? 4 : 1, 0);
  scenes.actions.setIdentity(3, 3);
  for (Index i = 0; i < n; ++i) {
    draw_scene(formulas::LinesRound{!settings_.messy}, nullptr, random_, i, scenes);
    if (++round_ == kSpoiltRound) scenes.rewards.row(i).array() += settings_.mistake;
    if (!settings_.messy) continue;
    const double x = scenes.contexts(i, 0);
    const double numerator = random_.normal();
    const double cauchy = numerator / (std::abs(random_.normal()) + 1e-12);
    scenes.contexts.row(i) << (round_ % 1000 == kSpoiltRound ? 999'999 : std::exp(x)),
        1.7e9 + 60 * static_cast<double>(round_), 1, cauchy;
  }
}

}  // namespace ivbandit::detail
