#pragma once

#include <algorithm>
#include <utility>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/data/one_hot.hpp"
#include "ivbandit/data/schema.hpp"

namespace ivbandit {

IVBANDIT_INLINE std::vector<double> Schema::encode(const Record& record) const {
  std::vector<double> cells(context.size());
  std::vector<detail::CodedColumn> columns;
  for (std::size_t j = 0; j < context.size(); ++j) {
    cells[j] = cell_of(context[j], record);
    columns.push_back({{&cells[j], 1}, detail::length(context[j].categories)});
  }
  const detail::OneHotEncoder encoder(std::move(columns), 1);
  std::vector<double> row(encoder.width());
  encoder.write(row.data());
  return row;
}

IVBANDIT_INLINE std::array<double, 2> Schema::interval_for(Index product, double cost, double floor,
                                                           double ceiling) const {
  constexpr double kLeastRoom = 1.1;  // Above a cost or a floor that has outgrown the range.
  std::array<double, 2> ends{interval.at(0), interval.at(1)};
  if (!bound_columns.empty()) ends = {floor, ceiling};
  if (product < 0 || product >= ranges.rows()) return ends;
  const double high =
      std::min(ends[1], std::max(ranges(product, 1), kLeastRoom * std::max(cost, ends[0])));
  return {std::max(ends[0], std::min(ranges(product, 0), high / kLeastRoom)), high};
}

IVBANDIT_INLINE double Schema::cell_of(const Column& column, const Record& record) {
  const auto& [name, categories] = column;
  const auto found = record.find(name);
  detail::require(found != record.end(), "the record lacks the column ", name);
  const auto* text = std::get_if<std::string>(&found->second);
  detail::require((text == nullptr) == categories.empty(), "column ", name, " takes ",
                  categories.empty() ? "a number" : "text");
  if (text == nullptr) return std::get<double>(found->second);
  const auto category = std::find(categories.begin(), categories.end(), *text);
  detail::require(category != categories.end(), "column ", name, " has no category ", *text);
  return static_cast<double>(category - categories.begin());
}

}  // namespace ivbandit
