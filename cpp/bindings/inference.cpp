#include "convert.hpp"
#include "ivbandit/inference/linear_iv.hpp"
#include "ivbandit/inference/off_policy.hpp"

namespace ivbandit::bindings {

using detail::ChiSquareTest, detail::ClassicalAndRobust, detail::Estimate, detail::LinearDiagnosis,
    detail::LinearEffect, detail::LinearIV, detail::OffPolicy, detail::OffPolicyValue;

template <typename Result, typename Convert>
py::tuple both(const ClassicalAndRobust<Result>& pair, const Convert& convert) {
  return py::make_tuple(convert(pair.classical), convert(pair.robust));
}

inline py::tuple diagnosis_of(const LinearIV& fit) {
  const LinearDiagnosis found = released(1, [&](const Execution&) { return fit.diagnose(); });
  const auto same = [](const auto& value) { return value; };
  const auto test = [](const ChiSquareTest& t) {
    return py::make_tuple(t.statistic, t.degrees_of_freedom, t.p_value());
  };
  const auto pairs = [](const detail::ConfidenceSet& set) {
    py::list pieces;
    for (const auto& [low, high] : set) pieces.append(py::make_tuple(low, high));
    return pieces;
  };
  py::list effects;
  for (const LinearEffect& e : found.effects) {
    effects.append(py::make_tuple(e.estimate, e.std_error, e.naive_estimate, e.naive_std_error,
                                  both(e.first_stage_f, same), both(e.conditional_f, same)));
  }
  return py::make_tuple(effects, both(found.endogeneity, test),
                        both(found.overidentification, test), both(found.anderson_rubin, pairs));
}

inline py::tuple interval_of(const Estimate& e) {
  return py::make_tuple(e.estimate, e.low, e.high);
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
      .def("diagnose", &diagnosis_of);
  bind_class<OffPolicy>(module, "OffPolicy")
      .def(py::init<>())
      .def("add",
           [](OffPolicy& sums, py::handle arms, py::handle rewards, py::handle propensities,
              py::handle target, py::handle model) {
             sums.add(span<Index>(arms), span(rewards), span(propensities), table(target),
                      table(model));
           })
      .def("value", [](const OffPolicy& sums) {
        const OffPolicyValue v = sums.value();
        return py::make_tuple(interval_of(v.ips), interval_of(v.snips),
                              interval_of(v.doubly_robust), interval_of(v.mean_weight),
                              v.effective_sample_size, v.largest_weight);
      });
  module.def("normal_interval", [](double value, double variance) {
    return interval_of(Estimate::normal(value, variance));
  });
}

}  // namespace ivbandit::bindings
