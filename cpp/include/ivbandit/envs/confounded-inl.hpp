#pragma once

#include <array>
#include <cmath>

#include "ivbandit/envs/confounded.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE CubicInstance::CubicInstance(const Settings& settings, std::uint64_t seed)
    : world_{{settings.n_arms, settings.rho, settings.noise}}, random_(seed) {
  const Vector alpha = drawn(4, 1, [&] { return random_.uniform(); });
  actions_ = drawn(settings.n_arms, 2, [&] { return random_.uniform(-2, 2); });
  parameters_ = {alpha[0], alpha[1]};
  for (Index a = 0; a < settings.n_arms; ++a)
    parameters_.push_back(alpha[2] * actions_(a, 0) + alpha[3] * actions_(a, 1) + 1);
}

IVBANDIT_INLINE void CubicInstance::draw(Index n, Scenes& scenes) {
  scenes.resize(n, world_.arms, 2, 2);
  scenes.actions = actions_;
  for (Index i = 0; i < n; ++i) draw_scene(world_, parameters_.data(), random_, i, scenes);
}

IVBANDIT_INLINE CrossingInstance::CrossingInstance(const Settings& settings, std::uint64_t seed)
    : world_{{settings.n_arms, settings.rho, settings.noise}},
      random_(seed),
      parameters_(4 + 2 * settings.n_arms) {
  std::generate_n(parameters_.begin(), 4, [&] { return random_.normal(); });
  std::generate(parameters_.begin() + 4, parameters_.end(), [&] { return random_.uniform(-1, 1); });
}

IVBANDIT_INLINE void CrossingInstance::draw(Index n, Scenes& scenes) {
  scenes.resize(n, world_.arms, 2, 2);
  scenes.actions = MatrixView(&parameters_[4], world_.arms, 2).matrix();
  for (Index i = 0; i < n; ++i) draw_scene(world_, parameters_.data(), random_, i, scenes);
}

IVBANDIT_INLINE ConfoundedArmsInstance::ConfoundedArmsInstance(const Settings& settings,
                                                               std::uint64_t seed)
    : settings_(settings),
      random_(seed),
      beta_(normals().normalized()),
      v_(normals().normalized()) {}

IVBANDIT_INLINE void ConfoundedArmsInstance::draw(Index n, Scenes& scenes) {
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

IVBANDIT_INLINE Eigen::RowVector3d ConfoundedArmsInstance::normals() {
  Eigen::RowVector3d values;
  for (double& value : values) value = random_.normal();
  return values;
}

IVBANDIT_INLINE void NonComplianceInstance::draw(Index n, Scenes& scenes) {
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

IVBANDIT_INLINE void OffersInstance::draw(Index n, Scenes& scenes) {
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

IVBANDIT_INLINE void UnequalNoiseInstance::draw(Index n, Scenes& scenes) {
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

IVBANDIT_INLINE void PricingInstance::draw(Index n, Scenes& scenes) {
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

IVBANDIT_INLINE PastRounds PricingInstance::log() {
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

}  // namespace ivbandit::detail
