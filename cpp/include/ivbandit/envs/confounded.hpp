// Worlds in which a hidden variable e misleads a plain regression. N is standard normal.
#pragma once

#include <array>
#include <cmath>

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

  CubicInstance(const Settings& settings, std::uint64_t seed)
      : settings_(settings),
        random_(seed),
        alpha_(drawn(4, 1, [&] { return random_.uniform(); })),
        actions_(drawn(settings.n_arms, 2, [&] { return random_.uniform(-2, 2); })),
        action_terms_((alpha_[2] * actions_.col(0) + alpha_[3] * actions_.col(1)).array() + 1) {}

  void draw(Index n, Scenes& scenes) override {
    const auto [arms, rho, noise] = settings_;
    scenes.resize(n, arms, 2, 2);
    scenes.actions = actions_;
    for (Index i = 0; i < n; ++i) {
      const double e = std::sqrt(0.1) * random_.normal();
      double context_term = 0;
      for (Index j = 0; j < 2; ++j) {
        scenes.instruments(i, j) = random_.uniform();
        scenes.contexts(i, j) = rho * scenes.instruments(i, j) + (1 - rho) * e;
        context_term += alpha_[j] * scenes.contexts(i, j);
      }
      const double error = e + (noise > 0 ? noise * random_.normal() : 0);
      for (Index a = 0; a < arms; ++a) {
        const double base = action_terms_[a] + context_term;
        scenes.set(i, a, base * base * base, error);
      }
    }
  }

 private:
  Settings settings_;
  Random random_;
  Vector alpha_;
  RowMatrix actions_;
  Vector action_terms_;
};

// The best arm moves with the context:   y = 2 c'M a + |c|^2 - 0.3 |a|^2 + e/2
// c = rho z + (1 - rho) e/2,  z ~ U[-1,1]^2,  e ~ N.  Drawn once: M ~ N and the actions ~
// U[-1,1]^2.
class CrossingInstance final : public Instance {
 public:
  using Settings = ContextSettings;

  CrossingInstance(const Settings& settings, std::uint64_t seed)
      : settings_(settings),
        random_(seed),
        M_(drawn(2, 2, [&] { return random_.normal(); })),
        actions_(drawn(settings.n_arms, 2, [&] { return random_.uniform(-1, 1); })) {}

  void draw(Index n, Scenes& scenes) override {
    const auto [arms, rho, noise] = settings_;
    scenes.resize(n, arms, 2, 2);
    scenes.actions = actions_;
    for (Index i = 0; i < n; ++i) {
      const double half_e = random_.normal() / 2;
      Eigen::RowVector2d c;
      for (Index j = 0; j < 2; ++j) {
        scenes.instruments(i, j) = random_.uniform(-1, 1);
        scenes.contexts(i, j) = c[j] = rho * scenes.instruments(i, j) + (1 - rho) * half_e;
      }
      const double error = half_e + (noise > 0 ? noise * random_.normal() : 0);
      const Eigen::RowVector2d slopes = 2 * (c[0] * M_.row(0) + c[1] * M_.row(1));
      for (Index a = 0; a < arms; ++a) {
        const Eigen::RowVector2d action = actions_.row(a);
        scenes.set(i, a, slopes.dot(action) + c.squaredNorm() - 0.3 * action.squaredNorm(), error);
      }
    }
  }

 private:
  Settings settings_;
  Random random_;
  Eigen::Matrix2d M_;
  RowMatrix actions_;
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

  ConfoundedArmsInstance(const Settings& settings, std::uint64_t seed)
      : settings_(settings),
        random_(seed),
        beta_(normals().normalized()),
        v_(normals().normalized()) {}

  void draw(Index n, Scenes& scenes) override {
    const auto [arms, noise] = settings_;
    scenes.instruments_by_arm = true;
    scenes.resize(n, arms, 0, 3);
    scenes.actions.resize(n * arms, 3);
    for (Index row = 0; row < n * arms; ++row) {
      const Eigen::RowVector3d z = normals();
      const double e = random_.normal();
      const Eigen::RowVector3d x = z + e * v_;
      scenes.instruments.row(row) = z;
      scenes.actions.row(row) = x;
      scenes.set(row / arms, row % arms, beta_.dot(x),
                 2 * e + (noise > 0 ? noise * random_.normal() : 0));
    }
  }

 private:
  Eigen::RowVector3d normals() {
    Eigen::RowVector3d values;
    for (double& value : values) value = random_.normal();
    return values;
  }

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

  void draw(Index n, Scenes& scenes) override {
    constexpr std::array<double, 3> kEffects{0, 0.5, 0.2};
    scenes.resize(n, 3, 1, 0);
    scenes.actions.setIdentity(3, 3);
    scenes.taken.resize(n, 3);
    for (Index i = 0; i < n; ++i) {
      const double c = scenes.contexts(i, 0) = random().normal();
      const double e = random().normal();
      for (Index a = 0; a < 3; ++a) {
        const Index taken = scenes.taken(i, a) = e > 0.5 ? 2 : a;
        scenes.set(i, a, kEffects.at(a) + c, kEffects.at(taken) - kEffects.at(a) + e);
      }
    }
  }
};

// Offer nothing, A or B; whoever declines takes nothing. The keenest 15% accept A and the keenest
// 80% accept B:   y = (0, 1, 0.6)[arm taken] + (e + N) / 2,   where the keenness e ~ N. So A has
// the largest effect, and offering B earns the most.
class OffersInstance final : public FixedInstance {
 public:
  using FixedInstance::FixedInstance;

  void draw(Index n, Scenes& scenes) override {
    constexpr std::array<double, 3> kEffects{0, 1, 0.6};
    constexpr std::array<double, 3> kLeastKeenness{-kInfinity, 1.0364, -0.8416};
    scenes.resize(n, 3, 0, 0);
    scenes.actions.setIdentity(3, 3);
    scenes.taken.resize(n, 3);
    for (Index i = 0; i < n; ++i) {
      const double e = random().normal();
      const double error = (e + random().normal()) / 2;
      for (Index a = 0; a < 3; ++a) {
        const Index taken = scenes.taken(i, a) = e > kLeastKeenness.at(a) ? a : 0;
        scenes.set(i, a, kEffects.at(a), kEffects.at(taken) - kEffects.at(a) + error);
      }
    }
  }
};

// The confounder acts more on one arm, which breaks the model of a confounded context:
//   y = (1 + a) c + (1 + a) e,    c = z + e,    a = 0 or 1,    z and e ~ N
class UnequalNoiseInstance final : public FixedInstance {
 public:
  using FixedInstance::FixedInstance;

  void draw(Index n, Scenes& scenes) override {
    scenes.resize(n, 2, 1, 1);
    scenes.actions = Eigen::Vector2d(0, 1);
    for (Index i = 0; i < n; ++i) {
      const double z = scenes.instruments(i, 0) = random().normal();
      const double e = random().normal();
      const double c = scenes.contexts(i, 0) = z + e;
      scenes.set(i, 0, c, e);
      scenes.set(i, 1, 2 * c, 2 * e);
    }
  }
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

  void draw(Index n, Scenes& scenes) override {
    constexpr Index kPrices = 15;
    scenes.resize(n, kPrices, 1, 0);
    scenes.actions = Vector::LinSpaced(kPrices, 2, 9);
    scenes.value = scenes.actions.transpose();
    for (Index i = 0; i < n; ++i) {
      const double season = scenes.contexts(i, 0) = random_.uniform();
      const double e = random_.normal();
      const double error = 4 * e + random_.normal();
      for (Index a = 0; a < kPrices; ++a)
        scenes.set(i, a, units(season, scenes.actions(a, 0)), error);
    }
  }

  PastRounds log() override {
    const Index n = settings_.log_rows;
    PastRounds log{RowMatrix(n, 1), RowMatrix(n, 1), Vector(n), RowMatrix(n, 1)};
    for (Index i = 0; i < n; ++i) {
      const double season = log.contexts(i, 0) = past_.uniform();
      const double cost = log.instruments(i, 0) = past_.uniform(-1, 1);
      const double e = past_.normal();
      const double price = log.actions(i, 0) = 5 + 2 * cost + e + 0.3 * past_.normal();
      log.rewards[i] = units(season, price) + 4 * e + past_.normal();
    }
    return log;
  }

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

using Cubic = WorldOf<detail::CubicInstance>;
using Crossing = WorldOf<detail::CrossingInstance>;
using ConfoundedArms = WorldOf<detail::ConfoundedArmsInstance>;
using NonCompliance = WorldOf<detail::NonComplianceInstance>;
using Offers = WorldOf<detail::OffersInstance>;
using UnequalNoise = WorldOf<detail::UnequalNoiseInstance>;
using Pricing = WorldOf<detail::PricingInstance>;

}  // namespace ivbandit::envs
