#pragma once

#include <iterator>

#include "ivbandit/base/steps.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE bool Steps::run(const Execution& execution, Index budget) {
  execution_ = &execution;
  for (Index spent = 0;;) {
    std::move(planned_.rbegin(), planned_.rend(), std::back_inserter(waiting_));
    planned_.clear();
    if (waiting_.empty()) return true;
    if (spent > 0 && spent + waiting_.back().cost > budget) return false;
    const Step step = std::move(waiting_.back());
    waiting_.pop_back();
    if (step.cost > 0) execution.checkpoint();
    spent += step.cost;
    step.work();
  }
}

}  // namespace ivbandit::detail
