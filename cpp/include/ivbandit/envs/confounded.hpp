// Worlds in which a hidden variable e misleads a plain regression. N is standard normal.
#pragma once

#include "ivbandit/envs/world.hpp"

namespace ivbandit::detail {

struct ContextSettings {
  Index n_arms = 4;
  double rho = 0.5;  // The instrument's share of the context.
  double noise = 0;  // The deviation of further noise in the reward, which touches nothing else.

  void check() const {
    require_between<Index>(n_arms, 1, limits::kArms, "n_arms");
    require_between(rho, 0.0, 1.0, "rho");
    require_non_negative(noise, "noise");
  }
};

// Gong and Zhang's experiment:   y = (alpha . [c, a] + 1)^3 + e,    c = rho z + (1 - rho) e
// z ~ U[0,1]^2; e is one normal number of variance 0.1, added to both coordinates of c.
// Drawn once: alpha ~ U[0,1]^4 and the actions ~ U[-2,2]^2.
class CubicInstance final : public Instance {
 public:
  using Settings = ContextSettings;

  CubicInstance(const Settings& settings, std::uint64_t seed);
  void draw(Index n, Scenes& scenes) override;
  std::optional<FormulaState> formula() const override {
    return FormulaState{world_, parameters_, random_};
  }

 private:
  formulas::CubicRound world_;
  Random random_;
  RowMatrix actions_;
  std::vector<double> parameters_;
};

// The best arm moves with the context:   y = 2 c'M a + |c|^2 - 0.3 |a|^2 + e/2
// c = rho z + (1 - rho) e/2,  z ~ U[-1,1]^2,  e ~ N.  Drawn once: M ~ N and the actions ~
// U[-1,1]^2.
class CrossingInstance final : public Instance {
 public:
  using Settings = ContextSettings;

  CrossingInstance(const Settings& settings, std::uint64_t seed);
  void draw(Index n, Scenes& scenes) override;
  std::optional<FormulaState> formula() const override {
    return FormulaState{world_, parameters_, random_};
  }

 private:
  formulas::CrossingRound world_;
  Random random_;
  std::vector<double> parameters_;
};

// Each arm has its own confounder:   x_a = z_a + e_a v,    y_a = beta . x_a + 2 e_a
// z_a ~ N^3 and e_a ~ N, anew each round.  Drawn once: the unit vectors beta and v.
class ConfoundedArmsInstance final : public Instance {
 public:
  struct Settings {
    Index n_arms = 5;
    double noise = 0;

    void check() const { ContextSettings{n_arms, 0, noise}.check(); }
  };

  ConfoundedArmsInstance(const Settings& settings, std::uint64_t seed);
  void draw(Index n, Scenes& scenes) override;

 private:
  Eigen::RowVector3d normals();

  Settings settings_;
  Random random_;
  Eigen::RowVector3d beta_;
  Eigen::RowVector3d v_;
};

// The base of worlds with nothing to set, and nothing to draw once.
class FixedInstance : public Instance {
 public:
  struct Settings {
    void check() const {}
  };

  FixedInstance(const Settings& /*settings*/, std::uint64_t seed) : random_(seed) {}

 protected:
  Random& random() { return random_; }

 private:
  Random random_;
};

// Three one-hot arms:   y = (0, 0.5, 0.2)[arm taken] + c + e,   with c and e ~ N.
// When e > 0.5 the third arm is taken, whatever was chosen.
class NonComplianceInstance final : public FixedInstance {
 public:
  using FixedInstance::FixedInstance;

  void draw(Index n, Scenes& scenes) override;
};

// Offer nothing, A or B; whoever declines takes nothing. The keenest 15% accept A and the keenest
// 80% accept B:   y = (0, 1, 0.6)[arm taken] + (e + N) / 2,   where the keenness e ~ N. So A has
// the largest effect, and offering B earns the most.
class OffersInstance final : public FixedInstance {
 public:
  using FixedInstance::FixedInstance;

  void draw(Index n, Scenes& scenes) override;
};

// The confounder acts more on one arm, which breaks the model of a confounded context:
//   y = (1 + a) c + (1 + a) e,    c = z + e,    a = 0 or 1,    z and e ~ N
class UnequalNoiseInstance final : public FixedInstance {
 public:
  using FixedInstance::FixedInstance;

  void draw(Index n, Scenes& scenes) override;
};

// Revenue is price x units, for 15 prices from 2 to 9:
//   units = 20 + 10 s - (3 - s) price + 4 e + N,    season s ~ U[0,1],    e ~ N
// In the log, prices followed cost z ~ U[-1,1] and demand:   price = 5 + 2 z + e + 0.3 N
class PricingInstance final : public Instance {
 public:
  struct Settings {
    Index log_rows = 0;  // Each policy starts from a log this long.

    void check() const { require_between<Index>(log_rows, 0, 100'000'000, "log_rows"); }
  };

  PricingInstance(const Settings& settings, std::uint64_t seed)
      : settings_(settings), random_(seed), past_(child_seed(seed, 0)) {}

  void draw(Index n, Scenes& scenes) override;
  PastRounds log() override;

 private:
  static double units(double season, double price) {
    return 20 + 10 * season - (3 - season) * price;
  }

  Settings settings_;
  Random random_;
  Random past_;
};

}  // namespace ivbandit::detail

namespace ivbandit::envs {

using Cubic = WorldOf<detail::CubicInstance, kSteady>;
using Crossing = WorldOf<detail::CrossingInstance, kSteady>;
using ConfoundedArms = WorldOf<detail::ConfoundedArmsInstance, kSteady>;
using NonCompliance = WorldOf<detail::NonComplianceInstance>;
using Offers = WorldOf<detail::OffersInstance>;
using UnequalNoise = WorldOf<detail::UnequalNoiseInstance, kSteady>;
using Pricing = WorldOf<detail::PricingInstance>;

}  // namespace ivbandit::envs
