#pragma once

#include <atomic>
#include <exception>
#include <vector>

#include "ivbandit/base/waiting.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void run_on_threads(const Execution& execution, Index count, const Task& task) {
  struct Abandoned : std::exception {};
  std::atomic<Index> next{0};
  std::atomic<bool> failed{false};
  const auto work = [&](const Execution& outer) {
    const Execution inner(1, [&] {
      if (failed) throw Abandoned();
      outer.checkpoint();
    });
    try {
      for (Index i = next++; i < count; i = next++) {
        inner.checkpoint();
        task(i, inner);
      }
    } catch (const Abandoned&) {
      return;  // The thread that failed first reports why.
    } catch (...) {
      failed = true;
      throw;
    }
  };

  std::vector<std::future<void>> helpers;  // Their destructors join.
  try {
    for (Index i = 1; i < std::min(execution.threads(), count); ++i) {
      helpers.push_back(std::async(std::launch::async, [&] { work(Execution()); }));
    }
    work(execution);
    for (auto& helper : helpers) {
      await(helper, execution);
      helper.get();
    }
  } catch (...) {
    failed = true;
    throw;
  }
}

}  // namespace ivbandit::detail
