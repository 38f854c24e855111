#include "convert.hpp"
#include "ivbandit/model/confidence.hpp"

namespace ivbandit::bindings {

void bind_theory(py::module_& module) {
  module.def("family_weights", [](const Family& family, py::handle scores, py::handle counts) {
    return to_array(theory::weights(family, span(scores), span(counts)));
  });
  module.def("weighted_gram", [](const Kernel& kernel, py::handle X, py::handle weights) {
    const MatrixView points = table(X);
    const Span<double> by_row = span(weights);
    const Matrix symmetric = released(1, [&](const Execution& run) {
      return theory::weighted_gram(kernel, points, by_row, run);
    });
    return to_table({symmetric.data(), symmetric.rows(), symmetric.cols()});
  });
  module.def("information_gain",
             [](const Kernel& kernel, py::handle X, double ridge, py::handle weights) {
               const MatrixView points = table(X);
               const Span<double> by_row = span(weights);
               return released(1, [&](const Execution& run) {
                 return theory::information_gain(kernel, points, ridge, by_row, run);
               });
             });
  module.def("bernstein_radius", [](double G, double n, double ridge, double delta, double kernel,
                                    double noise, double dispersion) {
    return theory::bernstein_radius(G, n, {ridge, delta, 1, kernel, noise, dispersion});
  });
  module.def("kappa", &theory::kappa);
}

}  // namespace ivbandit::bindings
