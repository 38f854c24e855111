#include "convert.hpp"
#include "ivbandit/envs/confounded.hpp"
#include "ivbandit/envs/labelled.hpp"
#include "ivbandit/envs/random_function.hpp"

namespace ivbandit::bindings {

// Its constructor takes the fields of its settings, in order.
template <typename Kind, typename... Fields>
void bind_world(py::module_& module, const char* name) {
  bind_class<Kind, World>(module, name).def(py::init([](Fields... fields) {
    return Kind({fields...});
  }));
}

void bind_envs(py::module_& module) {
  bind_class<Instance>(module, "Instance")
      .def("draw",
           [](Instance& instance, Index n) {
             Scenes scenes;
             instance.draw(n, scenes);
             for (Index i = 0; i < n; ++i) {
               for (Index a = 0; a < scenes.means.cols(); ++a)
                 scenes.rewards(i, a) = instance.reward(scenes, i, a);
             }
             return py::make_tuple(to_table(scenes.contexts), to_table(scenes.actions),
                                   to_table(scenes.instruments), scenes.instruments_by_arm,
                                   to_table(scenes.value), to_table(scenes.means),
                                   to_table(scenes.rewards),
                                   to_array<Index>({scenes.taken.data(), scenes.taken.size()}));
           })
      .def("log", [](Instance& instance) {
        const PastRounds log = instance.log();
        return py::make_tuple(to_table(log.contexts), to_table(log.actions), to_array(log.rewards),
                              to_table(log.instruments));
      });
  bind_class<World>(module, "World").def("instance", &World::instance);
  bind_world<envs::Cubic, Index, double, double>(module, "Cubic");
  bind_world<envs::Crossing, Index, double, double>(module, "Crossing");
  bind_world<envs::ConfoundedArms, Index, double>(module, "ConfoundedArms");
  bind_world<envs::RandomFunction, Family, double, double, Index, Index, double>(module,
                                                                                 "RandomFunction");
  bind_world<envs::Pricing, Index>(module, "Pricing");
  bind_class<envs::NonCompliance, World>(module, "NonCompliance").def(py::init<>());
  bind_class<envs::UnequalNoise, World>(module, "UnequalNoise").def(py::init<>());
  bind_class<envs::Labelled, World>(module, "Labelled")
      .def(py::init([](py::handle X, const std::vector<Index>& classes) {
        return envs::Labelled({std::make_shared<const RowMatrix>(table(X).matrix()), classes});
      }));
}

}  // namespace ivbandit::bindings
