// Worlds with ordinary data of the kinds that make a bandit give up on its best arm. N is standard
// normal, and arms are one-hot.
#pragma once

#include "ivbandit/envs/world.hpp"

namespace ivbandit::detail {

// Three steady arms pay 1, 0.9 and 0.8, plus 0.3 N. A fourth pays 2 on average: with the
// probability `chance` it pays 2 / chance, and otherwise 0, plus noise N.
class LotteryInstance final : public Instance {
 public:
  struct Settings {
    double chance = 0.1;
    double noise = 0.3;

    void check() const {
      require_between(chance, 1e-9, 1.0, "chance");
      require_non_negative(noise, "noise");
    }
  };

  LotteryInstance(const Settings& settings, std::uint64_t seed)
      : settings_(settings), random_(seed) {}

  void draw(Index n, Scenes& scenes) override;

 private:
  Settings settings_;
  Random random_;
};

// The first arm pays c + N / 2, with c ~ U[0,1]. The second pays 0.5 less, except on an interval of
// contexts of the length `share`, where it pays 3 more. Drawn once: where that interval lies.
class SmallRegionInstance final : public Instance {
 public:
  struct Settings {
    double share = 0.05;

    void check() const { require_between(share, 0.0, 1.0, "share"); }
  };

  SmallRegionInstance(const Settings& settings, std::uint64_t seed)
      : share_(settings.share), random_(seed), start_(random_.uniform(0, 1 - share_)) {}

  void draw(Index n, Scenes& scenes) override;

 private:
  double share_;
  Random random_;
  double start_;
};

// Three arms pay (x / 2, -x / 2, 0.2) + N, with x ~ N. The context is x, unless it is `messy`: then
// it is [exp(x), a timestamp, a constant, a Cauchy number], and 999,999 stands in for exp(x) in one
// round in a thousand. The reward of round 50 is off by `mistake`.
class LinesInstance final : public Instance {
 public:
  struct Settings {
    bool messy = false;
    double mistake = 0;

    void check() const { require_finite(Span<double>(&mistake, 1), "mistake"); }
  };

  LinesInstance(const Settings& settings, std::uint64_t seed)
      : settings_(settings), random_(seed) {}

  void draw(Index n, Scenes& scenes) override;
  std::optional<FormulaState> formula() const override {
    if (settings_.messy || settings_.mistake != 0) return {};
    return FormulaState{formulas::LinesRound(), {}, random_};
  }

 private:
  Settings settings_;
  Random random_;
  Index round_ = 0;
};

}  // namespace ivbandit::detail

namespace ivbandit::envs {

using Lottery = WorldOf<detail::LotteryInstance, kSteady>;
using SmallRegion = WorldOf<detail::SmallRegionInstance, kSteady>;
using Lines = WorldOf<detail::LinesInstance, kSteady>;

}  // namespace ivbandit::envs
