#include "ivbandit/kernels/features.hpp"
#include "named.hpp"

namespace ivbandit::bindings {

inline py::list named_terms(const Kernel& kernel) {
  using detail::Shape;
  const EnumNames<Shape> shapes{"shape",
                                {{Shape::kPolynomial, "polynomial"},
                                 {Shape::kDelta, "delta"},
                                 {Shape::kRbf, "rbf"},
                                 {Shape::kMatern, "matern"}}};
  py::list terms;
  for (const detail::Term& term : kernel.terms()) {
    py::list factors;
    for (const detail::Factor& factor : term.factors) {
      factors.append(named("shape"_a = shapes.name_of(factor.shape), "degree"_a = factor.degree,
                           "offset"_a = factor.offset, "nu"_a = factor.nu,
                           "lengthscales"_a = factor.lengthscales, "columns"_a = factor.columns));
    }
    terms.append(named("scale"_a = term.scale, "factors"_a = factors));
  }
  return terms;
}

void bind_kernels(py::module_& module) {
  bind_class<Kernel>(module, "Kernel")
      .def_static("polynomial", &Kernel::polynomial)
      .def_static("rbf", &Kernel::rbf)
      .def_static("matern", &Kernel::matern)
      .def_static("delta", &Kernel::delta)
      .def("terms", &named_terms)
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
