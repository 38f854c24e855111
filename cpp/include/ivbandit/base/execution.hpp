// Threads and interruption. There is no pool of threads, so a later fork is safe.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/base/limits.hpp"

namespace ivbandit {

// How a long computation runs. Results never depend on the number of threads.
class Execution {
 public:
  Execution() = default;
  // `checkpoint` runs on the calling thread between blocks of work, and may throw to stop them.
  explicit Execution(Index threads, std::function<void()> checkpoint = {})
      : threads_(threads), checkpoint_(std::move(checkpoint)) {
    detail::require_between<Index>(threads, 1, limits::kThreads, "threads");
  }

  Index threads() const { return threads_; }
  void checkpoint() const {
    if (checkpoint_) checkpoint_();
  }

 private:
  Index threads_ = 1;
  std::function<void()> checkpoint_;
};

namespace detail {

// Rows handled at a time: small enough that a block of features stays in cache.
inline constexpr Index kBlockRows = 256;

using Task = std::function<void(Index, const Execution&)>;

void run_on_threads(const Execution& execution, Index count, const Task& task);

// Calls task(i, execution for that task) for i in [0, count), and rethrows the first failure.
template <typename Body>
void parallel_for(const Execution& execution, Index count, const Body& task) {
  if (execution.threads() > 1 && count > 1) {
    run_on_threads(execution, count, std::cref(task));
    return;
  }
  for (Index i = 0; i < count; ++i) {
    execution.checkpoint();
    task(i, execution);
  }
}

// Calls body(first, count) for consecutive pieces of [0, total), each at most `width` long.
template <typename Body>
void for_blocks(Index total, Index width, const Body& body) {
  for (Index first = 0; first < total; first += width) body(first, std::min(width, total - first));
}

// The same pieces, shared among threads.
template <typename Body>
void parallel_blocks(const Execution& execution, Index total, Index width, const Body& body) {
  parallel_for(execution, (total + width - 1) / width, [&](Index block, const Execution&) {
    body(block * width, std::min(width, total - block * width));
  });
}

}  // namespace detail
}  // namespace ivbandit
