#include "ivbandit/simulation/simulation.hpp"
#include "ivbandit/simulation/regret_bound.hpp"
#include "named.hpp"

namespace ivbandit::bindings {

using detail::Tally;

void bind_simulation(py::module_& module) {
  module.def("run_seeds", [](std::uint64_t seed, Index run) {
    const detail::RunSeeds seeds(seed, run);
    return named("instance"_a = seeds.instance, "policy"_a = seeds.policy);
  });
  module.def("divels_regret_rate",
             [](py::handle rounds) { return to_array(detail::divels_regret_rate(span(rounds))); });
  bind_class<Tally>(module, "Tally")
      .def(py::init<std::vector<Index>>())
      .def("wants_error", [](const Tally& tally) { return tally.wants_error(); })
      .def("add",
           [](Tally& tally, py::handle means, py::handle values, Index arm, double estimate,
              double reward) { tally.add(span(means), span(values), arm, estimate, reward); })
      .def("curves", [](const Tally& tally) {
        return named("regret"_a = to_array<double>(tally.regret()),
                     "error"_a = to_array<double>(tally.error()),
                     "earned"_a = to_array<double>(tally.earned()));
      });
  bind_class<Simulation>(module, "Simulation")
      .def(py::init([](const World& world, const Policy& policy, std::vector<Index> checkpoints,
                       std::uint64_t seed, Index first_run, Index runs, Index delay,
                       bool record_arms) {
        return std::make_unique<Simulation>(
            world, policy,
            SimulationOptions{std::move(checkpoints), seed, first_run, runs, delay, record_arms});
      }))
      .def_static("lanes", &Simulation::lanes)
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
      .def("arms", [](const Simulation& simulation,
                      Index run) { return to_array<Index>(simulation.arms(run)); })
      .def("curves", [](const Simulation& simulation, Index runs) {
        detail::require(simulation.done(), "the simulation is not over");
        const Index checkpoints = detail::length(simulation.regret(0));
        const auto table_of = [&](auto curve) {
          py::array_t<double> result({runs, checkpoints});
          for (Index run = 0; run < runs; ++run)
            std::copy_n((simulation.*curve)(run).data(), checkpoints, result.mutable_data(run));
          return result;
        };
        return named("regret"_a = table_of(&Simulation::regret),
                     "error"_a = table_of(&Simulation::error),
                     "earned"_a = table_of(&Simulation::earned));
      });
}

}  // namespace ivbandit::bindings
