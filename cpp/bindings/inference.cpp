#include "ivbandit/data/one_hot.hpp"
#include "ivbandit/inference/best_price.hpp"
#include "ivbandit/inference/mean_response.hpp"

#include "estimate.hpp"

namespace ivbandit::bindings {

// What describes a sample or a table, and fits no model.
inline void bind_descriptive(py::module_& module) {
  module.def("one_hot", [](const py::list& values, const std::vector<Index>& categories, Index rows,
                           bool drop_first, const py::function& allocate) {
    detail::require(values.size() == categories.size(),
                    "each column needs its number of categories");
    std::vector<detail::CodedColumn> columns;
    for (const py::handle column : values)
      columns.push_back({span(column), categories[columns.size()]});
    const detail::OneHotEncoder encoder(std::move(columns), rows, drop_first);
    py::array result = checked<double>(allocate(rows, encoder.width()));
    detail::require(result.size() == rows * encoder.width(), "the array has the wrong size");
    encoder.write(static_cast<double*>(result.mutable_data()));
    return result;
  });
  module.def("treatment_levels", [](py::handle values, Index most) {
    return to_array<double>(detail::treatment_levels(span(values), most));
  });
  module.def("error_of_means", [](py::handle sample) {
    const detail::ErrorOfMeans error = detail::error_of_means(table(sample));
    return named("std_error"_a = to_array(error.std_error), "margin"_a = to_array(error.margin));
  });
  module.def("sample_quantiles", [](py::handle sample, py::handle probabilities) {
    return to_table(detail::sample_quantiles(table(sample), span(probabilities)));
  });
  module.def("student_critical_value", &detail::student_critical_value);
}

// From a pair of the rows' weights and a list of their clusters.
inline detail::Population population_of(const py::tuple& given) {
  detail::Population rows{span(given[0]), {}};
  for (const py::handle way : given[1]) rows.clusters.push_back(span<Index>(way));
  return rows;
}

void bind_inference(py::module_& module) {
  bind_descriptive(module);
  module.def("expect_demand", &detail::LogModel::expect_demand);
  module.def("doubt_level", [](DualIV& model, py::handle X, double variance, Index threads) {
    released(threads, [&, X = table(X)](const Execution& run) {
      detail::LogModel::doubt_level(model, X, variance, run);
    });
  });
  module.def("design_effect", [](py::handle scores, const py::tuple& given, double share) {
    const detail::Population rows = population_of(given);
    return detail::design_effect(span(scores).vector(), rows.weights, rows.clusters, share);
  });
  module.def("dependence", [](py::handle stages, const py::tuple& given,
                              const std::vector<double>& cautions, Index count) {
    const detail::Population rows = population_of(given);
    const auto [design_effect, level_variance] =
        detail::dependence_of(table(stages), rows.weights, rows.clusters, cautions, count);
    return std::pair(design_effect, level_variance);
  });
  module.def("advise_price", [](DualIV& model, py::handle X, py::handle units, py::handle costs,
                                const py::tuple& given, double low, double high, Index threads) {
    const detail::Population rows = population_of(given);
    const detail::PriceAdvice advice = released(
        threads, [&, X = table(X), units = span(units), costs = span(costs)](const Execution& run) {
          return detail::advise_price(model, X, units, costs, rows, {low, high}, run);
        });
    py::list profits;
    for (const detail::Estimate& profit : advice.profits) profits.append(named_estimate(profit));
    return named("price"_a = named_estimate(advice.price),
                 "profit"_a = named_estimate(advice.profit), "gain"_a = named_estimate(advice.gain),
                 "prices"_a = advice.prices, "profits"_a = profits);
  });
  module.def("mean_response", [](DualIV& model, py::handle X, py::handle weights,
                                 const py::tuple& given, bool sampled, Index threads) {
    const detail::Population rows = population_of(given);
    const MatrixView points = table(X);
    const MatrixView by_point = table(weights);
    return named_estimate(released(threads, [&](const Execution& run) {
      return detail::mean_response(model, points, by_point, rows, sampled, run);
    }));
  });
}

}  // namespace ivbandit::bindings
