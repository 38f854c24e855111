// Named values, as an application has them. This header includes no Eigen.
#pragma once

#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace ivbandit {

// Text, a number, a flag, an embedding or a set of tags. NaN and std::nullopt are missing.
struct Field {
  Field() = default;
  Field(std::nullopt_t /*missing*/) {}
  Field(std::string given) : text(std::move(given)) {}
  Field(const char* given) : text(given) {}
  Field(std::vector<double> embedding) : numbers(std::move(embedding)), is_list(true) {}
  Field(std::vector<std::string> given) : tags(std::move(given)), is_list(true) {}
  template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number>>>
  Field(Number given) {
    if (!std::isnan(static_cast<double>(given))) number = static_cast<double>(given);
  }

  std::optional<std::string> text;
  std::optional<double> number;
  std::vector<double> numbers;
  std::vector<std::string> tags;
  bool is_list = false;
};

using Fields = std::map<std::string, Field>;

// An arm that is known by its name.
struct Item {
  std::string name;
  Fields features = {};
};

}  // namespace ivbandit
