#include "convert.hpp"
#include "ivbandit/envs/confounded.hpp"
#include "ivbandit/envs/labelled.hpp"
#include "ivbandit/envs/random_function.hpp"

namespace ivbandit::bindings {

// Its constructor takes the fields of its settings, in order.
template <typename Kind, typename... Fields>
void bind_environment(py::module_& module, const char* name) {
  bind_class<Kind, Environment>(module, name).def(py::init([](Fields... fields) {
    return Kind({fields...});
  }));
}

void bind_envs(py::module_& module) {
  bind_class<World>(module, "World")
      .def("draw",
           [](World& world, Index n) {
             Scenes scenes;
             world.draw(n, scenes);
             for (Index i = 0; i < n; ++i) {
               for (Index a = 0; a < scenes.means.cols(); ++a)
                 scenes.rewards(i, a) = world.reward(scenes, i, a);
             }
             return py::make_tuple(to_table(scenes.contexts), to_table(scenes.actions),
                                   to_table(scenes.instruments), scenes.instruments_by_arm,
                                   to_table(scenes.values), to_table(scenes.means),
                                   to_table(scenes.rewards),
                                   to_array<Index>({scenes.taken.data(), scenes.taken.size()}));
           })
      .def("log", [](World& world) {
        const PastRounds log = world.log();
        return py::make_tuple(to_table(log.contexts), to_table(log.actions), to_array(log.rewards),
                              to_table(log.instruments));
      });
  bind_class<Environment>(module, "Environment").def("world", &Environment::world);
  bind_environment<envs::Cubic, Index, double, double>(module, "Cubic");
  bind_environment<envs::Crossing, Index, double, double>(module, "Crossing");
  bind_environment<envs::ConfoundedArms, Index, double>(module, "ConfoundedArms");
  bind_environment<envs::RandomFunction, Family, double, double, Index, Index, double>(
      module, "RandomFunction");
  bind_environment<envs::Pricing, Index>(module, "Pricing");
  bind_class<envs::NonCompliance, Environment>(module, "NonCompliance").def(py::init<>());
  bind_class<envs::UnequalNoise, Environment>(module, "UnequalNoise").def(py::init<>());
  bind_class<envs::Labelled, Environment>(module, "Labelled")
      .def(py::init([](py::handle X, const std::vector<Index>& classes) {
        return envs::Labelled({std::make_shared<const RowMatrix>(table(X).matrix()), classes});
      }));
}

}  // namespace ivbandit::bindings
