#include "convert.hpp"
#include "ivbandit/kernels/features.hpp"

namespace ivbandit::bindings {

void bind_kernels(py::module_& module) {
  bind_class<Kernel>(module, "Kernel")
      .def_static("polynomial", &Kernel::polynomial)
      .def_static("rbf", &Kernel::rbf)
      .def_static("matern", &Kernel::matern)
      .def_static("delta", &Kernel::delta)
      .def("terms",
           [](const Kernel& kernel) {
             py::list terms;
             for (const detail::Term& term : kernel.terms()) {
               py::list factors;
               for (const detail::Factor& f : term.factors)
                 factors.append(py::make_tuple(static_cast<int>(f.shape), f.degree, f.offset, f.nu,
                                               f.lengthscales, f.columns));
               terms.append(py::make_tuple(term.scale, factors));
             }
             return terms;
           })
      .def("on", &Kernel::on)
      .def("plus", [](const Kernel& a, const Kernel& b) { return a + b; })
      .def("times", [](const Kernel& a, const Kernel& b) { return a * b; })
      .def("scaled", [](const Kernel& kernel, double scale) { return scale * kernel; })
      .def("dimension",
           [](const Kernel& kernel, py::handle X) { return dimension(kernel, table(X)); })
      .def("gram",
           [](const Kernel& kernel, py::handle X, py::handle Y, Index threads) {
             const MatrixView left = table(X);
             const MatrixView right = table(Y);
             py::array_t<double> result({left.rows(), right.rows()});
             double* out = result.mutable_data();
             released(threads, [&](const Execution& run) { gram(kernel, left, right, out, run); });
             return result;
           })
      .def("features", [](const Kernel& kernel, py::handle X, py::handle basis,
                          std::optional<Index> rank, Index threads) {
        const MatrixView points = table(X);
        const MatrixView known = table(basis);
        return to_table(released(threads, [&](const Execution& run) {
          return features(kernel, points, known, rank, run);
        }));
      });
}

}  // namespace ivbandit::bindings
