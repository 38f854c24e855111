#include "ivbandit/inference/cross_fitting.hpp"
#include "ivbandit/inference/delayed_feedback.hpp"
#include "ivbandit/inference/holdout.hpp"
#include "ivbandit/inference/off_policy.hpp"

#include "estimate.hpp"

namespace ivbandit::bindings {

using detail::CrossFittedRewards, detail::OffPolicy;

inline py::object named_value(const detail::OffPolicyValue& value) {
  return named("ips"_a = named_estimate(value.ips), "snips"_a = named_estimate(value.snips),
               "doubly_robust"_a = named_estimate(value.doubly_robust),
               "baseline"_a = named_estimate(value.baseline), "lift"_a = named_estimate(value.lift),
               "untried"_a = value.doubly_robust.untried,
               "baseline_untried"_a = value.baseline.untried,
               "mean_weight"_a = named_estimate(value.mean_weight),
               "effective_sample_size"_a = value.effective_sample_size,
               "largest_weight"_a = value.largest_weight, "rows"_a = value.rows,
               "weights_are_concentrated"_a = value.weights_are_concentrated(),
               "mean_weight_is_off"_a = value.mean_weight_is_off());
}

void bind_evaluation(py::module_& module) {
  bind_class<OffPolicy>(module, "OffPolicy")
      .def(py::init<double, double, bool>())
      .def("least", &OffPolicy::least)
      .def("greatest", &OffPolicy::greatest)
      .def("add",
           [](OffPolicy& sums, py::handle rows, py::handle predicted) {
             const auto part = [&](const char* name) { return py::object(rows.attr(name)); };
             sums.add({span<Index>(part("arms")), span(part("earned")), span(part("propensities")),
                       span(part("weights")), span<Index>(part("clusters")), table(part("target")),
                       table(part("baseline")), table(part("chances")), table(predicted),
                       table(part("values")), table(part("costs"))});
           })
      .def("value",
           [](const OffPolicy& sums, bool anytime) { return named_value(sums.value(anytime)); });
  bind_class<CrossFittedRewards>(module, "CrossFittedRewards")
      .def(py::init([](py::handle contexts, py::handle arms, py::handle rewards, py::handle keys) {
        return released(1, [X = table(contexts), arms = span<Index>(arms), y = span(rewards),
                            keys = span<Index>(keys)](const Execution& run) {
          return std::make_unique<CrossFittedRewards>(X, arms, y, keys, run);
        });
      }))
      .def("predict", [](const CrossFittedRewards& model, py::handle contexts, py::handle keys,
                         py::handle arms, Index n_arms) {
        return to_table(
            model.predict(table(contexts), span<Index>(keys), span<Index>(arms), n_arms));
      });
  module.def("lift_over_holdout", [](py::handle chosen, py::handle held_out, bool anytime) {
    const auto [earned, lift] = detail::lift_over_holdout(span(chosen), span(held_out), anytime);
    return py::make_tuple(named_estimate(earned), named_estimate(lift));
  });
  module.def("fairly_answered",
             [](py::handle rewards) { return detail::fairly_answered(span(rewards)); });
}

}  // namespace ivbandit::bindings
