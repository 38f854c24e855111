#include "ivbandit/estimators/dual_iv.hpp"
#include "ivbandit/estimators/fit_scores.hpp"
#include "ivbandit/estimators/kernel_glm.hpp"

#include "named.hpp"
#include "options.hpp"

namespace ivbandit::bindings {

inline const EnumNames<Dual> kDualNames{
    "dual",
    {{Dual::kInstrument, "instrument"}, {Dual::kOutcomeAndInstrument, "outcome_and_instrument"}}};
inline const EnumNames<Solver> kSolverNames{"solver",
                                            {{Solver::kAuto, "auto"},
                                             {Solver::kFeatures, "features"},
                                             {Solver::kDense, "dense"},
                                             {Solver::kLowRank, "low_rank"}}};

inline Sample sample_of(py::handle X, py::handle y, py::handle Z, py::handle weights) {
  return {table(X), span(y), table(Z), span(weights)};
}

// Binds a method that maps rows to one number each.
template <typename Model, typename Method>
auto at_points(Method method) {
  return [method](Model& model, py::handle X, Index threads) {
    const MatrixView points = table(X);
    return to_array(
        released(threads, [&](const Execution& run) { return (model.*method)(points, run); }));
  };
}

void bind_regression(py::module_& module) {
  const auto fitting = [](auto method) {
    return [method](DualIV& model, py::handle X, py::handle y, py::handle Z, py::handle weights,
                    Index threads) {
      const Sample sample = sample_of(X, y, Z, weights);
      released(threads, [&](const Execution& run) { (model.*method)(sample, run); });
    };
  };
  const auto between_points = [](auto method) {
    return [method](DualIV& model, py::handle X0, py::handle X1, Index threads) {
      return to_array(
          released(threads, [&, from = table(X0), to = table(X1)](const Execution& run) {
            return (model.*method)(from, to, run);
          }));
    };
  };
  bind_class<Family>(module, "Family")
      .def(py::init([](const std::string& name, double dispersion) {
        return Family(family_kinds().value_of(name), dispersion);
      }))
      .def_static("names", &detail::family_names)
      .def("name", [](const Family& family) { return family_kinds().name_of(family.kind()); })
      .def("dispersion", &Family::dispersion);
  bind_with_options<KernelGLM>(module, "KernelGLM",
                               [](KernelGLMOptions& options, const auto& visit) {
                                 IVBANDIT_FIELD(kernel);
                                 IVBANDIT_FIELD(family);
                                 IVBANDIT_FIELD(ridge);
                                 IVBANDIT_FIELD(intercept);
                                 IVBANDIT_FIELD(rank);
                                 IVBANDIT_FIELD(column_names);
                               })
      .def("fit",
           [](KernelGLM& model, py::handle X, py::handle y, py::handle weights, Index threads) {
             const Sample rows = sample_of(X, y, X, weights);
             released(threads, [&](const Execution& run) {
               model.fit(rows.X, rows.y, rows.sample_weight, run);
             });
           })
      .def("score",
           [](const KernelGLM& model, py::handle X, py::handle y, py::handle weights,
              Index threads) {
             const Sample rows = sample_of(X, y, X, weights);
             return released(threads, [&](const Execution& run) {
               return detail::explained_deviance(model.options().family, model.scores(rows.X, run),
                                                 rows);
             });
           })
      .def("columns", &KernelGLM::columns)
      .def("predict", at_points<KernelGLM>(&KernelGLM::predict))
      .def("scores", at_points<KernelGLM>(&KernelGLM::scores))
      .def("std_errors", at_points<KernelGLM>(&KernelGLM::std_errors));
  bind_with_options<DualIV>(module, "DualIV",
                            [](DualIVOptions& options, const auto& visit) {
                              IVBANDIT_FIELD(kernel);
                              IVBANDIT_FIELD(dual_kernel);
                              IVBANDIT_FIELD(lambda_dual);
                              IVBANDIT_FIELD(lambda_primal);
                              kDualNames.visit_field(visit, options.dual);
                              kSolverNames.visit_field(visit, options.solver);
                              IVBANDIT_FIELD(rank);
                              IVBANDIT_FIELD(column_names);
                              IVBANDIT_FIELD(instrument_names);
                              family_kinds().visit_field(visit, options.family);
                            })
      .def_static("duals", [] { return kDualNames.names(); })
      .def_static("solvers", [] { return kSolverNames.names(); })
      .def("columns", &DualIV::columns)
      .def("fit", fitting(&DualIV::fit))
      .def("partial_fit", fitting(&DualIV::partial_fit))
      .def("predict", at_points<DualIV>(&DualIV::predict))
      .def("std_errors", at_points<DualIV>(&DualIV::std_errors))
      .def("effects", between_points(&DualIV::effects))
      .def("effect_errors", between_points(&DualIV::effect_errors))
      .def("score",
           [](DualIV& model, py::handle X, py::handle y, py::handle Z, py::handle weights,
              Index threads) {
             const Sample rows = sample_of(X, y, Z, weights);
             return released(threads, [&](const Execution& run) {
               return detail::moment_score(model.predict(rows.X, run), rows, run);
             });
           })
      .def("has_instruments", &DualIV::has_instruments)
      .def("link", &DualIV::link)
      .def("identified", &DualIV::identified)
      .def("summary", [](DualIV& model, Index threads) {
        const DualIVSummary summary =
            released(threads, [&](const Execution& run) { return model.summary(run); });
        return named("solver"_a = kSolverNames.name_of(summary.solver),
                     "lambda_dual"_a = summary.lambda_dual,
                     "lambda_primal"_a = summary.lambda_primal,
                     "lengthscales"_a = to_array(summary.lengthscales),
                     "dual_lengthscales"_a = to_array(summary.dual_lengthscales));
      });
}

}  // namespace ivbandit::bindings
