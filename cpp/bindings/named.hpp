// Structs and enumerations cross to Python by name, so that their order means nothing there.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "convert.hpp"
#include "ivbandit/base/checks.hpp"

namespace ivbandit::bindings {

using py::literals::operator""_a;

// named("low"_a = 1, "high"_a = 2) has the attributes low and high, and _core.pyi gives their
// types. A plain namespace, unlike a bound class, costs nothing to import and little to compile.
template <typename... Fields>
py::object named(Fields&&... fields) {
  PYBIND11_CONSTINIT static py::gil_safe_call_once_and_store<py::object> kind;
  kind.call_once_and_store_result(
      [] { return py::module_::import("types").attr("SimpleNamespace"); });
  return kind.get_stored()(std::forward<Fields>(fields)...);
}

// The names by which Python knows the values of an enumeration.
template <typename Enum>
struct EnumNames {
  const char* title;
  std::vector<std::pair<Enum, std::string>> entries;

  std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (const auto& entry : entries) all.push_back(entry.second);
    return all;
  }

  std::string name_of(Enum wanted) const {
    for (const auto& [value, name] : entries) {
      if (value == wanted) return name;
    }
    detail::fail(title, " ", static_cast<int>(wanted), " has no name");
  }

  Enum value_of(const std::string& wanted) const {
    for (const auto& [value, name] : entries) {
      if (name == wanted) return value;
    }
    detail::fail("unknown ", title, " ", wanted);
  }

  // Shows a field to a visitor of options as text, which the visitor may read or replace.
  template <typename Visit>
  void visit_field(const Visit& visit, Enum& field) const {
    std::string name = name_of(field);
    visit(title, name);
    field = value_of(name);
  }
  template <typename Visit>
  void visit_field(const Visit& visit, std::optional<Enum>& field) const {
    std::optional<std::string> name;
    if (field) name = name_of(*field);
    visit(title, name);
    field = name ? std::optional(value_of(*name)) : std::nullopt;
  }
};

}  // namespace ivbandit::bindings
