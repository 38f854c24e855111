// Waiting for another thread, in a way that can be interrupted.
#pragma once

#include <chrono>
#include <future>
#include <thread>
#include <utility>

#include "ivbandit/base/execution.hpp"

namespace ivbandit::detail {

template <typename Result>
void await(const std::future<Result>& result, const Execution& execution) {
  while (result.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready)
    execution.checkpoint();
}

// step(arguments...), for a step that has no checkpoints and takes time cubic in `size`. A large
// one runs on a thread of its own, which is left to finish unheard if the execution is stopped.
template <typename Step, typename... Arguments>
auto in_one_step(const Execution& execution, Index size, Step step, const Arguments&... arguments) {
  constexpr Index kQuick = 400;
  if (size <= kQuick) return step(arguments...);
  std::packaged_task<decltype(step(arguments...))()> task([=] { return step(arguments...); });
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  await(result, execution);
  return result.get();
}

}  // namespace ivbandit::detail
