// What a policy that was made from a table needs in order to read more rows of it.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "ivbandit/base/archive.hpp"

namespace ivbandit {

// A number, or text with these categories, which becomes one 0/1 column for each.
struct Column {
  std::string name;
  std::vector<std::string> categories;

  void serialize(detail::Archive& archive) { archive(name, categories); }
};

using Record = std::map<std::string, std::variant<double, std::string>>;

struct Schema {
  std::vector<Column> context;
  RowMatrix actions;  // (K, da): the arms on offer. Empty if the policy has no schema.
  Vector value;       // (K), or empty.

  // A row of the table as a context.
  std::vector<double> encode(const Record& record) const {
    std::vector<double> row;
    for (const auto& [name, categories] : context) {
      const auto found = record.find(name);
      detail::require(found != record.end(), "the record lacks the column ", name);
      const auto* text = std::get_if<std::string>(&found->second);
      detail::require((text == nullptr) == categories.empty(), "column ", name, " takes ",
                      categories.empty() ? "a number" : "text");
      if (text == nullptr) {
        row.push_back(std::get<double>(found->second));
        continue;
      }
      detail::require(std::count(categories.begin(), categories.end(), *text) > 0, "column ", name,
                      " has no category ", *text);
      for (const std::string& category : categories) row.push_back(category == *text ? 1 : 0);
    }
    return row;
  }

  void serialize(detail::Archive& archive) { archive(context, actions, value); }
};

}  // namespace ivbandit
