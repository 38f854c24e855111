// A random function from an RBF kernel's space, seen through an exponential family.
#pragma once

#include "ivbandit/envs/world.hpp"
#include "ivbandit/model/family.hpp"

namespace ivbandit::detail {

// Fixed arms ~ U[0,1]^2, and each round a context ~ U[0,1]^dc. The score is 30 RBF bumps of normal
// heights at uniform places, shifted and scaled so that the means span [low, high]: over the arms,
// or with a context over 2,048 random points. Regret and error are in mean rewards.
class RandomFunctionInstance final : public Instance {
 public:
  struct Settings {
    Family family;
    double low = 0.15;
    double high = 0.85;
    Index n_arms = 150;
    Index context_columns = 0;
    double lengthscale = 0.2;

    void check() const;
  };

  RandomFunctionInstance(const Settings& settings, std::uint64_t seed);

  // Only the chosen arm's reward is drawn, from a generator that the round has fixed.
  void draw(Index n, Scenes& scenes) override;
  double reward(const Scenes& scenes, Index round, Index arm) const override;

 private:
  RowMatrix uniforms(Index rows, Index cols);
  Vector bumps(const Matrix& X) const;
  Vector means_at(const Matrix& X) const;

  Settings settings_;
  Random random_;
  RowMatrix actions_;
  Matrix centres_;
  Vector heights_;
  double level_ = 0;
  Vector fixed_means_;
  std::vector<std::uint64_t> seeds_;
};

}  // namespace ivbandit::detail

namespace ivbandit::envs {

using RandomFunction = WorldOf<detail::RandomFunctionInstance, kSteady>;

}  // namespace ivbandit::envs
