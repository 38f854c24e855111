// A labelled table as a bandit: one arm for each class, and a reward of 1 for the right one.
#pragma once

#include <memory>
#include <vector>

#include "ivbandit/envs/world.hpp"

namespace ivbandit::detail {

// Each pass shows every row once, in a new random order. Regret counts the mistakes.
class LabelledInstance final : public Instance {
 public:
  struct Settings {
    std::shared_ptr<const RowMatrix> rows;
    std::vector<Index> classes;  // From 0.

    void check() const;
  };

  LabelledInstance(const Settings& settings, std::uint64_t seed);
  void draw(Index n, Scenes& scenes) override;

 private:
  Settings settings_;
  Random random_;
  Index arms_;
  std::vector<Index> order_;
  Index next_ = 0;
};

}  // namespace ivbandit::detail

namespace ivbandit::envs {

using Labelled = WorldOf<detail::LabelledInstance, kSteady>;

}  // namespace ivbandit::envs
