// Long work as a series of small steps, which can be left and taken up again.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "ivbandit/base/execution.hpp"

namespace ivbandit::detail {

// A step may plan further steps. Those run next, in order, and so the plan reads like plain code.
// Costs are in multiply-adds of a matrix product. They only say where the work pauses, and since no
// clock is read, it always pauses at the same places.
class Steps {
 public:
  // Touching a number in memory takes as long as so many multiply-adds.
  static constexpr Index kTouch = 24;

  void then(Index cost, std::function<void()> work) { planned_.push_back({cost, std::move(work)}); }
  void then(std::function<void()> work) { then(0, std::move(work)); }

  // That of the present call to run.
  const Execution& execution() const { return *execution_; }

  // Takes the steps that fit in the budget, and at least one. Returns whether all are done. If it
  // throws, the work cannot be taken up again.
  bool run(const Execution& execution, Index budget = std::numeric_limits<Index>::max());

 private:
  struct Step {
    Index cost;
    std::function<void()> work;
  };

  std::vector<Step> planned_;  // By the step that is running.
  std::vector<Step> waiting_;  // The next one is last.
  const Execution* execution_ = nullptr;
};

}  // namespace ivbandit::detail
