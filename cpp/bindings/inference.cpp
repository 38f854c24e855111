#include "ivbandit/inference/linear_iv.hpp"
#include "ivbandit/inference/off_policy.hpp"

#include "named.hpp"

namespace ivbandit::bindings {

using detail::LinearIV, detail::OffPolicy;

inline py::object named_estimate(const detail::Estimate& found) {
  return named("estimate"_a = found.estimate, "low"_a = found.low, "high"_a = found.high);
}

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

inline py::object named_diagnosis(const LinearIV& fit) {
  const detail::LinearDiagnosis found =
      released(1, [&](const Execution&) { return fit.diagnose(); });
  const auto number = [](double value) { return value; };
  py::list effects;
  for (const detail::LinearEffect& effect : found.effects) {
    effects.append(named(
        "interval"_a = named_estimate(effect.interval()), "std_error"_a = effect.std_error,
        "naive_estimate"_a = effect.naive_estimate, "naive_std_error"_a = effect.naive_std_error,
        "first_stage_f"_a = named_forms(effect.first_stage_f, number),
        "conditional_f"_a = named_forms(effect.conditional_f, number)));
  }
  return named("effects"_a = effects, "endogeneity"_a = named_forms(found.endogeneity, named_test),
               "overidentification"_a = named_forms(found.overidentification, named_test),
               "anderson_rubin"_a = named_forms(found.anderson_rubin, named_intervals));
}

void bind_inference(py::module_& module) {
  bind_class<LinearIV>(module, "LinearIV")
      .def(py::init<Index, Index, Index>())
      .def("add",
           [](LinearIV& fit, py::handle rows, Index threads) {
             const MatrixView block = table(rows);
             released(threads, [&](const Execution& run) { fit.add(block, run); });
           })
      .def("solve", &LinearIV::solve)
      .def("first_stage", [](const LinearIV& fit,
                             py::handle rows) { return to_table(fit.first_stage(table(rows))); })
      .def("add_scores",
           [](LinearIV& fit, py::handle rows, py::handle clusters) {
             const MatrixView block = table(rows);
             const Span<Index> codes = span<Index>(clusters);
             released(1, [&](const Execution& run) { fit.add_scores(block, codes, run); });
           })
      .def("diagnose", &named_diagnosis);
  bind_class<OffPolicy>(module, "OffPolicy")
      .def(py::init<>())
      .def("add",
           [](OffPolicy& sums, py::handle arms, py::handle rewards, py::handle propensities,
              py::handle target, py::handle model) {
             sums.add(span<Index>(arms), span(rewards), span(propensities), table(target),
                      table(model));
           })
      .def("value", [](const OffPolicy& sums) {
        const detail::OffPolicyValue value = sums.value();
        return named("ips"_a = named_estimate(value.ips), "snips"_a = named_estimate(value.snips),
                     "doubly_robust"_a = named_estimate(value.doubly_robust),
                     "mean_weight"_a = named_estimate(value.mean_weight),
                     "effective_sample_size"_a = value.effective_sample_size,
                     "largest_weight"_a = value.largest_weight);
      });
  module.def("normal_interval", [](double value, double variance) {
    return named_estimate(detail::Estimate::normal(value, variance));
  });
}

}  // namespace ivbandit::bindings
