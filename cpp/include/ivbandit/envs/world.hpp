// A simulated world: it shows rounds, and knows what every arm would earn in them.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "ivbandit/data/rounds.hpp"
#include "ivbandit/envs/formulas.hpp"

namespace ivbandit {

// n rounds of K arms, with the truth behind them. Shapes are as in Rounds.
struct Scenes {
  RowMatrix contexts;
  RowMatrix actions;
  RowMatrix instruments;
  bool instruments_by_arm = false;
  RowMatrix value;
  bool numbered = false;  // Whether the arms are one-hot, in place of `actions`.
  RowMatrix means;        // (n, K): f.
  RowMatrix rewards;  // (n, K): what choosing each arm would bring. Read it by Instance::reward.
  // (n, K): the arm that would be taken after each choice. Empty if choices are followed.
  Eigen::Matrix<Index, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> taken;
  // (1, 2), or empty. If it is given, a policy is shown this Interval, over which the K arms are
  // evenly spread from end to end. An action then counts as the nearest of them.
  RowMatrix interval;
  RowMatrix unit_cost;  // (n, 1), or empty. A policy is shown this Margin in place of `value`.

  void resize(Index n, Index arms, Index context_columns, Index instrument_columns);

  // Readies these scenes for another instance, which sets only the optional parts that it uses.
  void forget_options();

  void set(Index round, Index arm, double mean, double noise) {
    means(round, arm) = mean;
    rewards(round, arm) = mean + noise;
  }

  Rounds rounds() const;
};

// One instance of a world, with its parameters drawn.
class Instance {
 public:
  Instance() = default;
  Instance(const Instance&) = delete;
  Instance(Instance&&) = delete;
  Instance& operator=(const Instance&) = delete;
  Instance& operator=(Instance&&) = delete;
  virtual ~Instance() = default;

  // The next n rounds. They depend neither on how they are batched nor on any choice, so that
  // policies compared under one seed meet the same rounds and the same noise.
  virtual void draw(Index n, Scenes& scenes) = 0;

  // What choosing that arm brings, in the scenes that were drawn last.
  virtual double reward(const Scenes& scenes, Index round, Index arm) const {
    return scenes.rewards(round, arm);
  }

  // What happened before the first round, for policies to start from. Usually nothing.
  virtual PastRounds log() { return {}; }

  // For the built-in worlds that have one. It must be asked before any round is drawn.
  virtual std::optional<detail::FormulaState> formula() const { return {}; }
};

// Each run draws an instance of it.
class World {
 public:
  World() = default;
  World(const World&) = default;
  World(World&&) = default;
  World& operator=(const World&) = default;
  World& operator=(World&&) = default;
  virtual ~World() = default;

  virtual std::unique_ptr<Instance> instance(std::uint64_t seed) const = 0;

  // Whether all rounds of all instances have one shape, with no value, interval, arm taken or log,
  // and the arms of an instance either never change or are new in each round.
  virtual bool steady() const { return false; }
};

// The world of a kind of instance, which is built from its Settings and a seed.
template <typename Kind, bool Steady = false>
class WorldOf final : public World {
 public:
  using Settings = typename Kind::Settings;

  explicit WorldOf(Settings settings = {}) : settings_(std::move(settings)) { settings_.check(); }

  std::unique_ptr<Instance> instance(std::uint64_t seed) const override {
    return std::make_unique<Kind>(settings_, seed);
  }
  bool steady() const override { return Steady; }

 private:
  Settings settings_;
};

namespace envs {
inline constexpr bool kSteady = true;
}  // namespace envs

namespace detail {

// Of `arms` actions that are evenly spread over an interval.
Index nearest_arm(const Interval& interval, Index arms, double action);

// Writes round i of the scenes, whose contexts must be at least as wide as the formula's.
template <typename Formula>
void draw_scene(const Formula& world, const double* parameters, Random& random, Index i,
                Scenes& scenes) {
  const auto row = [&](RowMatrix& table) { return table.data() + i * table.cols(); };
  const double* means = row(scenes.means);
  const double shock =
      draw_round<double>(world, parameters, random,
                         {row(scenes.contexts), row(scenes.instruments), row(scenes.means)});
  for (Index a = 0; a < scenes.means.cols(); ++a)
    scenes.rewards(i, a) = reward_of(world, means[a], shock);
}

// Filled row by row, so that the values do not depend on Eigen's order of evaluation.
template <typename Draw>
RowMatrix drawn(Index rows, Index cols, const Draw& draw) {
  RowMatrix result(rows, cols);
  std::generate_n(result.data(), result.size(), draw);
  return result;
}

}  // namespace detail
}  // namespace ivbandit
