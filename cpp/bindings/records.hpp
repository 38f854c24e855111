// Python's dictionaries as records.
#pragma once

#include "convert.hpp"
#include "ivbandit/policies/backstage.hpp"
#include "named.hpp"

namespace ivbandit::bindings {

inline std::string text_of(py::handle text) {
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (bytes == nullptr) throw py::error_already_set();  // Half of a surrogate pair is a ValueError.
  return {bytes, static_cast<std::size_t>(size)};
}

// Its values are text, numbers, None, or lists of texts or of numbers.
inline Fields fields_of(py::handle record) {
  Fields fields;
  for (const auto& [name, value] : record.cast<py::dict>()) {
    Field& field = fields[text_of(name)];
    if (py::isinstance<py::str>(value)) {
      field = text_of(value);
    } else if (py::isinstance<py::list>(value)) {
      const auto listed = py::reinterpret_borrow<py::list>(value);
      const bool has_tags = !listed.empty() && py::isinstance<py::str>(listed[0]);
      field = has_tags ? std::vector<double>() : value.cast<std::vector<double>>();
      for (std::size_t k = 0; k < listed.size() && has_tags; ++k)
        field.tags.push_back(text_of(listed[k]));
    } else if (!value.is_none()) {
      field = value.cast<double>();
    }
  }
  return fields;
}

// items: pairs of a name and a record. They are an offer, unless they are those that a log took.
template <typename Kind>
py::object encode_records(const Kind& reader, const py::list& contexts, const py::list& items,
                          bool is_offer) {
  std::vector<Fields> records;
  std::vector<Item> offered;
  for (const py::handle context : contexts) records.push_back(fields_of(context));
  for (const py::handle item : items) {
    const auto pair = item.cast<py::tuple>();
    offered.push_back({text_of(pair[0]), fields_of(pair[1])});
  }
  if (is_offer && !offered.empty()) detail::check_offer(offered);
  const detail::Encoded rows = detail::Backstage::encode(reader, records, offered);
  return named("contexts"_a = to_table(rows.contexts), "actions"_a = to_table(rows.actions),
               "context_pairs"_a = to_table(rows.context_pairs),
               "item_keys"_a = to_table(rows.item_keys), "vocabulary"_a = rows.vocabulary);
}

void bind_backstage(py::module_& module, py::class_<Policy>& policies);

}  // namespace ivbandit::bindings
