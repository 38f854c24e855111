// Letting go of Python's lock, and taking it back.
#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <thread>

#include "ivbandit/base/execution.hpp"

namespace ivbandit::bindings {

namespace py = pybind11;

// Makes a call of Python's C interface that may have to wait for the GIL. If the interpreter has
// begun to exit, CPython ends a daemon thread there by unwinding its stack, which would abort the
// process at the first destructor. Such a thread sleeps here instead, until the process ends.
template <typename Call>
auto surviving_exit(const Call& call) {
  try {
    return call();
  } catch (...) {
    while (true) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

// The new reference that such a call returns, or its exception.
template <typename Call>
py::object python_call(const Call& call) {
  PyObject* result = surviving_exit(call);
  if (result == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

class WithGil {
 public:
  WithGil() : state_(surviving_exit(PyGILState_Ensure)) {}
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    surviving_exit([&] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_;
};

// Runs work(execution) without the GIL. Ctrl-C stops it, and so does an exception from `poll`,
// which is how a thread other than the main one hears of Ctrl-C.
template <typename Work>
auto released(Index threads, const Work& work, py::handle poll = {}) {
  using Clock = std::chrono::steady_clock;
  // Taking the GIL more often would slow the other threads, and no user would notice the gain.
  static constexpr std::chrono::milliseconds kBetweenPolls{50};
  auto checked_at = Clock::now();
  const Execution execution(threads, [&checked_at, poll] {
    if (Clock::now() - checked_at < kBetweenPolls) return;
    const WithGil gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (poll) python_call([&] { return PyObject_CallNoArgs(poll.ptr()); });
    checked_at = Clock::now();
  });
  const WithoutGil no_gil;
  return work(execution);
}

}  // namespace ivbandit::bindings
