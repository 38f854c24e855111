#include "convert.hpp"
#include "ivbandit/policies/divels.hpp"
#include "ivbandit/policies/uniform.hpp"

namespace ivbandit::bindings {

// From the tuple that Python's policies._rounds module builds.
inline Rounds rounds_of(const py::tuple& parts) {
  return {parts[0].cast<Index>(), parts[1].cast<Index>(), table(parts[2]), table(parts[3]),
          table(parts[4]),        parts[5].cast<bool>(),  table(parts[6]), table(parts[7])};
}

inline void bind_policy(py::module_& module) {
  bind_class<Policy>(module, "Policy")
      .def("check",
           [](const Policy& policy, const py::tuple& parts) { policy.check(rounds_of(parts)); })
      .def("choose",
           [](Policy& policy, const py::tuple& parts) {
             thread_local Decisions decisions;
             policy.choose(rounds_of(parts), decisions);
             const Index arm = decisions.arms.at(0);
             return py::make_tuple(decisions.first_id, arm, decisions.probabilities[arm],
                                   to_array<double>(decisions.probabilities));
           })
      .def("choose_batch",
           [](Policy& policy, const py::tuple& parts, Index first, Index count) {
             const Rounds all = rounds_of(parts);
             detail::require(first >= 0 && count >= 0 && first + count <= all.size,
                             "no such rounds");
             const Decisions decisions = released(
                 1, [&](const Execution&) { return policy.choose(all.segment(first, count)); });
             return py::make_tuple(to_array<Index>(decisions.arms),
                                   to_table({decisions.probabilities.data(), count, all.arms}));
           })
      .def("observe",
           [](Policy& policy, Index id, double reward, std::optional<Index> taken) {
             policy.observe({&id, 1}, {&reward, 1},
                            taken ? Span<Index>(&*taken, 1) : Span<Index>());
           })
      .def("observe_batch",
           [](Policy& policy, py::handle ids, py::handle rewards, py::handle taken) {
             policy.observe(span<Index>(ids), span(rewards), span<Index>(taken));
           })
      .def("predict",
           [](Policy& policy, const py::tuple& parts) {
             return to_table(policy.predict(rounds_of(parts)));
           })
      .def(
          "end_epoch",
          [](Policy& policy) { released(1, [&](const Execution& run) { policy.end_epoch(run); }); })
      .def("epoch_due", &Policy::epoch_due)
      .def("rounds_left", &Policy::rounds_left)
      .def("epoch", &Policy::epoch)
      .def("rounds", &Policy::rounds)
      .def("observed", &Policy::observed)
      .def("pending", &Policy::pending)
      .def("expired", &Policy::expired)
      .def("action_columns", &Policy::action_columns);
}

void bind_policies(py::module_& module) {
  bind_class<Schedule>(module, "Schedule")
      .def_static("doubling", &Schedule::doubling)
      .def_static("growth", &Schedule::growth)
      .def_static("known_horizon", &Schedule::known_horizon)
      .def_static("at", &Schedule::at)
      .def("end_after", &Schedule::end_after);
  bind_class<PolicyOptions>(module, "PolicyOptions").def(py::init<std::uint64_t, Index>());
  bind_policy(module);

  bind_class<Uniform, Policy>(module, "Uniform").def(py::init<const PolicyOptions&>());
  bind_class<DIVELS, Policy>(module, "DIVELS")
      .def(py::init([](const PolicyOptions& common, const Kernel& kernel, const Kernel& dual_kernel,
                       double eta, double eta1, double eta2, double delta, const Schedule& schedule,
                       std::optional<double> smoothness) {
        return std::make_unique<DIVELS>(
            kernel, dual_kernel,
            DIVELSOptions{common, eta, eta1, eta2, delta, schedule, smoothness});
      }));
}

}  // namespace ivbandit::bindings
