#include "convert.hpp"
#include "ivbandit/envs/cubic.hpp"

namespace ivbandit::bindings {

inline py::dict scenes_to_dict(const Scenes& scenes) {
  py::dict parts;
  parts["contexts"] = to_table(scenes.contexts);
  parts["actions"] = to_table(scenes.actions);
  parts["instruments"] = to_table(scenes.instruments);
  parts["means"] = to_table(scenes.means);
  parts["rewards"] = to_table(scenes.rewards);
  return parts;
}

void bind_envs(py::module_& module) {
  bind_class<World>(module, "World").def("draw", [](World& world, Index n) {
    detail::require(n > 0, "n must be at least 1, got ", n);
    Scenes scenes;
    world.draw(n, scenes);
    return scenes_to_dict(scenes);
  });
  bind_class<Environment>(module, "Environment").def("world", &Environment::world);
  bind_class<envs::Cubic, Environment>(module, "Cubic").def(py::init<Index, double>());
}

}  // namespace ivbandit::bindings
