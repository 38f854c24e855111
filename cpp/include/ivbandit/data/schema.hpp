// What a policy that was made from a table needs in order to read more rows of it.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ivbandit/base/types.hpp"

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
  // What narrows the interval for one row: a column of products with the two ends of each one's
  // range, and two columns of bounds.
  std::optional<std::string> product_column = {};
  RowMatrix ranges = {};
  std::vector<std::string> bound_columns = {};

  // The interval for a product, which is a category's position or negative, at this unit cost.
  std::array<double, 2> interval_for(Index product, double cost, double floor,
                                     double ceiling) const;

  // A row of the table as a context.
  std::vector<double> encode(const Record& record) const;

 private:
  // The record's number in that column, or the position of its text among the categories.
  static double cell_of(const Column& column, const Record& record);
};

}  // namespace ivbandit
