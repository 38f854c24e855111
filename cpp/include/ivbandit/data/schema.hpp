// What a policy that was made from a table needs in order to read more rows of it.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "ivbandit/data/one_hot.hpp"

namespace ivbandit {

// A number, or text with these categories, which becomes one 0/1 column for each.
struct Column {
  std::string name;
  std::vector<std::string> categories;
};

using Record = std::map<std::string, std::variant<double, std::string>>;

struct Schema {
  std::vector<Column> context;
  RowMatrix actions;  // (K, da): the arms on offer. Empty if the policy has no schema.
  Vector value;       // (K), or empty.
  std::vector<double> interval = {};  // Its two ends, if it takes the place of the arms.
  // That of a margin, or the column that holds it.
  std::optional<double> unit_cost = {};
  std::optional<std::string> cost_column = {};

  // A row of the table as a context.
  std::vector<double> encode(const Record& record) const {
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

 private:
  // The record's number in that column, or the position of its text among the categories.
  static double cell_of(const Column& column, const Record& record) {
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
};

}  // namespace ivbandit
