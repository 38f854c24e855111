#include "convert.hpp"
#include "ivbandit/linalg/simd/choice.hpp"

namespace ivbandit::bindings {
void bind_kernels(py::module_& module);
void bind_regression(py::module_& module);
void bind_explore(py::module_& module);
void bind_policies(py::module_& module);
void bind_shortcuts(py::module_& module);
void bind_envs(py::module_& module);
void bind_simulation(py::module_& module);
void bind_blocks(py::module_& module);
void bind_theory(py::module_& module);
void bind_inference(py::module_& module);
void bind_evaluation(py::module_& module);
void bind_linear(py::module_& module);
void bind_demand(py::module_& module);
void bind_saving(py::module_& module);
void bind_shares(py::module_& module);
}  // namespace ivbandit::bindings

PYBIND11_MODULE(_core, module) {
  using namespace ivbandit::bindings;
  module.attr("variant") = ivbandit::detail::simd::loops().name;
  py::list usable;
  for (const auto* loops : ivbandit::detail::simd::usable_loops()) usable.append(loops->name);
  module.attr("_usable") = usable;
  bind_kernels(module);
  bind_regression(module);
  bind_explore(module);
  bind_policies(module);
  bind_shortcuts(module);
  bind_envs(module);
  bind_simulation(module);
  bind_blocks(module);
  bind_theory(module);
  bind_inference(module);
  bind_evaluation(module);
  bind_linear(module);
  bind_demand(module);
  bind_saving(module);
  bind_shares(module);
}
