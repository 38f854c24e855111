#include "ivbandit/explore/igw.hpp"
#include "named.hpp"

namespace ivbandit::bindings {

void bind_explore(py::module_& module) {
  bind_class<IGWSampler>(module, "IGWSampler")
      .def(py::init<std::uint64_t>())
      .def("sample", [](IGWSampler& sampler, py::handle scores, double gamma) {
        const Draws draws = sampler.sample(table(scores), gamma);
        return named("arms"_a = to_array<Index>(draws.arms),
                     "probabilities"_a = to_table(draws.probabilities));
      });
}

}  // namespace ivbandit::bindings
