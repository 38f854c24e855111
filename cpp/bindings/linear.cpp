#include "estimate.hpp"
#include "ivbandit/inference/flexible_controls.hpp"
#include "ivbandit/saving/linear_shares.hpp"

namespace ivbandit::bindings {

using detail::AbsorbedEffects, detail::Levels, detail::LinearIV, detail::LinearMoments;

inline py::object named_test(const detail::ChiSquareTest& test) {
  return named("statistic"_a = test.statistic, "degrees_of_freedom"_a = test.degrees_of_freedom,
               "p_value"_a = test.p_value());
}

inline py::list named_intervals(const detail::ConfidenceSet& set) {
  py::list intervals;
  for (const auto& [low, high] : set) intervals.append(named("low"_a = low, "high"_a = high));
  return intervals;
}

template <typename Result, typename Convert>
py::object named_forms(const detail::ClassicalAndRobust<Result>& forms, const Convert& convert) {
  return named("classical"_a = convert(forms.classical), "robust"_a = convert(forms.robust));
}

inline py::object named_effect(const detail::LinearEffect& effect) {
  constexpr std::array<const char*, 4> kMethods{"two_stage", "jackknife", "anderson_rubin", "none"};
  const auto number = [](double value) { return value; };
  return named("estimate"_a = effect.estimate, "std_error"_a = effect.std_error,
               "naive"_a = named_estimate(detail::Estimate::normal(
                   effect.naive_estimate, effect.naive_std_error * effect.naive_std_error)),
               "naive_std_error"_a = effect.naive_std_error,
               "jackknife_estimate"_a = effect.jackknife_estimate,
               "first_stage_f"_a = named_forms(effect.strength.first_stage_f, number),
               "conditional_f"_a = named_forms(effect.strength.conditional_f, number),
               "effective_f"_a = effect.strength.effective_f,
               "cautious_f"_a = effect.strength.cautious_f, "weak"_a = effect.weak,
               "method"_a = kMethods.at(static_cast<std::size_t>(effect.method)),
               "recommended"_a = named_estimate(effect.recommended),
               "cautious_error"_a = effect.cautious_error, "caution"_a = effect.caution(),
               "degrees_of_freedom"_a = effect.degrees_of_freedom);
}

inline py::object named_diagnosis(const LinearIV& fit) {
  const detail::LinearDiagnosis found =
      released(1, [&](const Execution& run) { return fit.diagnose(run); });
  py::list effects;
  for (const detail::LinearEffect& effect : found.effects) effects.append(named_effect(effect));
  py::list influences;
  for (const Matrix& way : found.influences) influences.append(to_table(RowMatrix(way)));
  return named("effects"_a = effects, "endogeneity"_a = named_forms(found.endogeneity, named_test),
               "overidentification"_a = named_forms(found.overidentification, named_test),
               "anderson_rubin"_a = named_forms(found.anderson_rubin, named_intervals),
               "singular"_a = found.singular, "lone_rows"_a = found.lone_rows,
               "clusters"_a = found.clusters, "influences"_a = influences);
}

inline py::object named_design(const LinearIV& linear) {
  const detail::TwoStage& fit = linear.fit();
  std::vector<Index> own;
  for (Index j = 0; j < fit.p; ++j) {
    if (fit.is_own_instrument(j)) own.push_back(j);
  }
  return named("unidentified"_a = fit.unidentified, "dropped_controls"_a = fit.dropped_controls,
               "shaky_controls"_a = fit.shaky_controls, "outcome_varies"_a = fit.outcome_varies,
               "own_instruments"_a = own, "instruments"_a = fit.m);
}

// The list must outlive the result.

inline void bind_preparation(py::module_& module) {
  module.def("non_singleton_rows", [](const py::list& factors, Index rows) {
    const std::vector<Levels> levels = levels_of(factors);
    for (const Levels each : levels)
      detail::require(each.size() == rows, "expected a level for each row");
    return to_array<std::uint8_t>(detail::non_singleton_rows(levels, rows));
  });
  // It changes the table, and returns the degrees of freedom that were absorbed.
  module.def("absorb", [](py::handle values, const py::list& factors, py::handle weights,
                          const py::list& clusters, Index threads) {
    const MatrixView shape = table(values);
    auto* data = static_cast<double*>(checked<double>(values).mutable_data());
    const AbsorbedEffects effects(levels_of(factors), span(weights), shape.rows());
    released(threads, [&](const Execution& run) { effects.remove(data, shape.cols(), run); });
    return effects.degrees_of_freedom(levels_of(clusters));
  });
  module.def("cross_fitted", [](py::handle controls, py::handle targets, py::handle weights,
                                py::handle clusters, const py::list& factors, Index threads) {
    const MatrixView W = table(controls);
    const AbsorbedEffects effects(levels_of(factors), span(weights), W.rows());
    return to_table(released(threads, [&, absorbs = !factors.empty(), targets = table(targets),
                                       weights = span(weights),
                                       clusters = span<Index>(clusters)](const Execution& run) {
      return detail::cross_fitted(W, targets, weights, clusters, absorbs ? &effects : nullptr, run);
    }));
  });
  module.def("bias_from_curves",
             [](py::handle controls, py::handle fitted, py::handle residuals, py::handle clusters) {
               return detail::bias_from_curves(table(controls), span(fitted).vector(),
                                               span(residuals).vector(), span<Index>(clusters), {});
             });
}

inline LinearMoments received_moments(const py::bytes& bytes) {
  return detail::received(std::string_view(bytes), LinearMoments({0, 1, 1, 0}));
}

void bind_linear(py::module_& module) {
  bind_preparation(module);
  const auto add = [](auto& sums, py::handle values, py::handle weights, const py::list& clusters,
                      Index threads) {
    const detail::LinearRows rows{table(values), span(weights), levels_of(clusters)};
    released(threads, [&](const Execution& run) { sums.add(rows, run); });
  };
  bind_class<LinearMoments>(module, "LinearMoments")
      .def(py::init([](Index controls, Index instruments, Index treatments, Index absorbed) {
        return LinearMoments({controls, instruments, treatments, absorbed});
      }))
      .def(py::pickle([](const LinearMoments& sums) { return py::bytes(detail::sent(sums)); },
                      &received_moments))
      .def("merge", &LinearMoments::merge)
      .def("rows", &LinearMoments::rows)
      .def("on_instrument", &LinearMoments::on_instrument)
      .def("add", [add](LinearMoments& sums, py::handle values, py::handle weights,
                        const py::list& clusters,
                        Index threads) { add(sums, values, weights, clusters, threads); });
  bind_class<LinearIV>(module, "LinearIV")
      .def(py::init([](LinearMoments& moments) { return std::make_unique<LinearIV>(moments); }))
      .def(py::pickle(
          [](const LinearIV& sums) {
            return std::pair(py::bytes(detail::sent(sums.first_pass())),
                             py::bytes(detail::sent(sums)));
          },
          [](const std::pair<py::bytes, py::bytes>& state) {
            return detail::received(std::string_view(state.second),
                                    LinearIV(received_moments(state.first)));
          }))
      .def("merge", &LinearIV::merge)
      .def("design", &named_design)
      .def("add",
           [add](LinearIV& sums, py::handle values, py::handle weights, const py::list& clusters,
                 Index threads) { add(sums, values, weights, clusters, threads); })
      .def("stages", [](const LinearIV& fit,
                        py::handle values) { return to_table(fit.stages(table(values))); })
      .def("diagnose", &named_diagnosis);
  module.def("p_value_of_equality", [](py::handle estimates, py::handle errors,
                                       py::handle influences, py::handle degrees_of_freedom) {
    return detail::p_value_of_equality(span(estimates).vector(), span(errors).vector(),
                                       table(influences).matrix(), span(degrees_of_freedom));
  });
}

}  // namespace ivbandit::bindings
