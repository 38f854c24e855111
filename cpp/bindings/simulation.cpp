#include "ivbandit/simulation/simulation.hpp"
#include "convert.hpp"

namespace ivbandit::bindings {

void bind_simulation(py::module_& module) {
  module.def("run_seeds", [](std::uint64_t seed, Index run) {
    const RunSeeds seeds(seed, run);
    return std::make_pair(seeds.world, seeds.policy);
  });
  bind_class<Tally>(module, "Tally")
      .def(py::init<std::vector<Index>>())
      .def("wants_error", [](const Tally& tally) { return tally.wants_error(); })
      .def("add", [](Tally& tally, py::handle means, py::handle values, Index arm,
                     double estimate) { tally.add(span(means), span(values), arm, estimate); })
      .def("regrets", [](const Tally& tally) { return to_array<double>(tally.regrets()); })
      .def("errors", [](const Tally& tally) { return to_array<double>(tally.errors()); });
  bind_class<Simulation>(module, "Simulation")
      .def(py::init([](const Environment& environment, const Policy& policy,
                       std::vector<Index> checkpoints, std::uint64_t seed, Index first_run,
                       Index runs) {
        return std::make_unique<Simulation>(
            environment, policy, SimulationOptions{std::move(checkpoints), seed, first_run, runs});
      }))
      .def("advance",
           [](Simulation& simulation, Index most, Index threads, py::handle poll) {
             released(
                 threads,
                 [&](const Execution& run) {
                   simulation.end_epochs(run);
                   simulation.play(most, run);
                 },
                 poll);
             return simulation.rounds_played();
           })
      .def("tally", &Simulation::tally, py::return_value_policy::reference_internal);
}

}  // namespace ivbandit::bindings
