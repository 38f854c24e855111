// The classical bandit: numbered arms with fixed mean rewards, and no context.
#pragma once

#include <vector>

#include "ivbandit/envs/world.hpp"
#include "ivbandit/model/family.hpp"

namespace ivbandit::detail {

class ArmsInstance final : public Instance {
 public:
  struct Settings {
    std::vector<double> means;
    Family family;

    void check() const;
  };

  ArmsInstance(const Settings& settings, std::uint64_t seed) : settings_(settings), random_(seed) {}

  // But for clicks, only the chosen arm's reward is drawn, from a seed that the round has fixed.
  void draw(Index n, Scenes& scenes) override;
  double reward(const Scenes& scenes, Index round, Index arm) const override;

  std::optional<FormulaState> formula() const override;

 private:
  bool clicks() const { return settings_.family.is(FamilyKind::kBernoulli); }

  Settings settings_;
  Random random_;
  std::vector<std::uint64_t> seeds_;
};

}  // namespace ivbandit::detail

namespace ivbandit::envs {

using Arms = WorldOf<detail::ArmsInstance, kSteady>;

}  // namespace ivbandit::envs
