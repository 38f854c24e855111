// Options cross as dictionaries. One list of fields serves both directions.
#pragma once

#include "ivbandit/model/family.hpp"
#include "named.hpp"

namespace ivbandit::bindings {

inline EnumNames<FamilyKind> family_kinds() {
  EnumNames<FamilyKind> kinds{"family", {}};
  for (const std::string& name : detail::family_names())
    kinds.entries.emplace_back(static_cast<FamilyKind>(kinds.entries.size()), name);
  return kinds;
}

// `fields(options, visit)` calls visit(name, field) for each field. Missing keys keep the default.
template <typename Options, typename Fields>
Options from_dict(const py::dict& given, const Fields& fields) {
  Options options;
  fields(options, [&](const char* name, auto& field) {
    using Field = std::decay_t<decltype(field)>;
    if (given.contains(name)) field = given[name].cast<Field>();
  });
  return options;
}

template <typename Options, typename Fields>
py::dict to_dict(Options options, const Fields& fields) {
  py::dict result;
  fields(options, [&](const char* name, auto& field) { result[name] = field; });
  return result;
}

// Binds a class that is built from its options, and gives them back.
template <typename Kind, typename... Bases, typename Fields>
auto bind_with_options(py::module_& module, const char* name, Fields fields) {
  using Options = std::decay_t<decltype(std::declval<Kind>().options())>;
  return bind_class<Kind, Bases...>(module, name)
      .def(py::init([fields](const py::dict& given) {
        return std::make_unique<Kind>(from_dict<Options>(given, fields));
      }))
      .def("options", [fields](const Kind& item) { return to_dict(item.options(), fields); });
}

}  // namespace ivbandit::bindings

#define IVBANDIT_FIELD(name) visit(#name, options.name)
