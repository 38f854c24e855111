#include "convert.hpp"
#include "ivbandit/regression/dual_iv.hpp"
#include "ivbandit/regression/linear_effects.hpp"

namespace ivbandit::bindings {

inline Sample sample_of(py::handle X, py::handle y, py::handle Z, py::handle weights) {
  return {table(X), span(y), table(Z), span(weights)};
}

void bind_regression(py::module_& module) {
  bind_class<DualIV>(module, "DualIV")
      .def(py::init([](const Kernel& kernel, const Kernel& dual_kernel, double lambda_dual,
                       double lambda_primal, int dual, int solver, std::optional<Index> rank) {
        return DualIV({kernel, dual_kernel, lambda_dual, lambda_primal, static_cast<Dual>(dual),
                       static_cast<Solver>(solver), rank.value_or(detail::kDefaultRank)});
      }))
      .def("fit",
           [](DualIV& model, py::handle X, py::handle y, py::handle Z, py::handle weights,
              Index threads) {
             const Sample sample = sample_of(X, y, Z, weights);
             released(threads, [&](const Execution& run) { model.fit(sample, run); });
           })
      .def("predict",
           [](const DualIV& model, py::handle X, Index threads) {
             const MatrixView points = table(X);
             return to_array(released(
                 threads, [&](const Execution& run) { return model.predict(points, run); }));
           })
      .def("solver", [](const DualIV& model) { return static_cast<int>(model.solver()); });

  module.def("linear_effects", [](py::handle X, py::handle y, py::handle Z, Index threads) {
    const Sample sample = sample_of(X, y, Z, py::none());
    const LinearEffects effects =
        released(threads, [&](const Execution& run) { return fit_linear_effects(sample, run); });
    return py::make_tuple(to_array(effects.estimates), to_array(effects.std_errors),
                          effects.identified);
  });
}

}  // namespace ivbandit::bindings
