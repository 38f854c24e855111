// Models of the units sold, and price lists.
#include "ivbandit/base/chi_square.hpp"
#include "ivbandit/inference/demand/price_list.hpp"

#include "convert.hpp"
#include "estimate.hpp"
#include "gil.hpp"

namespace ivbandit::bindings {

// From the Sales of Python's logs._sales module, which must outlive the result.
inline detail::Sales sales_of(py::handle given) {
  return {span(given.attr("units")),          span(given.attr("stock")),
          span(given.attr("weights")),        table(given.attr("treatments")),
          table(given.attr("instruments")),   table(given.attr("controls")),
          levels_of(given.attr("factors")),   span<Index>(given.attr("products")),
          span<Index>(given.attr("markets")), span(given.attr("is_live"))};
}

inline detail::PriceList price_list_of(py::handle given, const std::vector<std::string>& names,
                                       py::handle given_rules) {
  const detail::Sales sales = sales_of(given);
  const detail::PriceRules rules{given_rules.attr("max_change").cast<std::optional<double>>(),
                                 given_rules.attr("min_margin").cast<std::optional<double>>(),
                                 given_rules.attr("endings").cast<std::vector<double>>(),
                                 span(given.attr("floors")),
                                 span(given.attr("ceilings")),
                                 span(given.attr("times"))};
  const std::vector<detail::Levels> ways = levels_of(given.attr("clusters"));
  const Span<double> logged = span(given.attr("costs"));
  return released(1, [&](const Execution& run) {
    return detail::PriceList::of(sales, ways.empty() ? detail::Levels() : ways[0], logged, rules,
                                 names, run);
  });
}

void bind_demand(py::module_& module) {
  using detail::PriceList;
  module.def("count_effects", [](py::handle given) {
    const detail::Sales sales = sales_of(given);
    const std::vector<detail::Levels> ways = levels_of(given.attr("clusters"));
    const detail::CountEffects found =
        released(1, [&](const Execution& run) { return detail::count_effects(sales, ways, run); });
    const auto freedom = static_cast<Index>(found.degrees_of_freedom);
    return named(
        "estimates"_a = to_array(found.estimates), "errors"_a = to_array(found.errors),
        "critical_value"_a = detail::student_critical_value(detail::kConfidenceLevel, freedom),
        "endogeneity"_a = found.endogeneity,
        "p_value"_a = detail::chi_square_tail(found.endogeneity, found.estimates.size()));
  });
  bind_class<PriceList>(module, "PriceList")
      .def(py::init(&price_list_of))
      .def("findings",
           [](const PriceList& list) {
             return named("prices"_a = to_array(list.prices), "lows"_a = to_array(list.lows),
                          "highs"_a = to_array(list.highs), "current"_a = to_array(list.current()),
                          "least"_a = to_array(list.box().low),
                          "most"_a = to_array(list.box().high), "holders"_a = list.holders,
                          "lift"_a = named_estimate(list.lift),
                          "competition"_a = named_estimate(list.competition),
                          "strengths"_a = to_array(list.strengths), "is_weak"_a = list.is_weak,
                          "wild_rows"_a = list.wild_rows, "is_corrected"_a = list.is_corrected,
                          "elasticities"_a = to_table(RowMatrix(list.elasticities())));
           })
      .def("lift_of",
           [](const PriceList& list, py::handle prices) {
             return named_estimate(list.lift_of(span(prices).vector()));
           })
      .def("profit_of",
           [](const PriceList& list, py::handle prices) {
             return named_estimate(list.profit_of(span(prices).vector()));
           })
      .def("draw", [](const PriceList& list, std::uint64_t seed, std::uint64_t turn) {
        return to_array(list.draw(detail::child_seed(seed, turn)));
      });
}

}  // namespace ivbandit::bindings
