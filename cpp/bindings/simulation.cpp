#include "ivbandit/simulation/simulation.hpp"
#include "convert.hpp"

namespace ivbandit::bindings {

void bind_simulation(py::module_& module) {
  bind_class<Simulation>(module, "Simulation")
      .def(py::init([](const Environment& environment, const Policy& policy,
                       std::vector<Index> checkpoints, std::uint64_t seed, Index first_run,
                       Index runs) {
        return std::make_unique<Simulation>(
            environment, policy, SimulationOptions{std::move(checkpoints), seed, first_run, runs});
      }))
      .def("play",
           [](Simulation& simulation, Index most, Index threads) {
             released(threads, [&](const Execution& run) { simulation.play(most, run); });
           })
      .def("end_epochs",
           [](Simulation& simulation, Index threads) {
             released(threads, [&](const Execution& run) { simulation.end_epochs(run); });
           })
      .def("rounds_played", &Simulation::rounds_played)
      .def("done", &Simulation::done)
      .def("regret", [](const Simulation& simulation) { return to_table(simulation.regret()); });
}

}  // namespace ivbandit::bindings
