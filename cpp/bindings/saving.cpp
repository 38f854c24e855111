#include "ivbandit/saving/saving.hpp"
#include "convert.hpp"
#include "ivbandit/saving/container.hpp"
#include "ivbandit/saving/disk.hpp"

namespace ivbandit::bindings {

using std::filesystem::u8path;

// Python gives a path as the system's bytes, and gets an OSError of the kind that errno says.
template <typename Act>
auto on_disk(const Act& act) {
  try {
    const WithoutGil no_gil;
    return act();
  } catch (const std::filesystem::filesystem_error& error) {
    errno = error.code().default_error_condition().value();
    PyErr_SetFromErrnoWithFilename(PyExc_OSError, detail::text_of(error.path1()).c_str());
    throw py::error_already_set();
  }
}

template <typename Item>
void bind_writer(py::module_& module) {
  module.def("to_bytes", [](const Item& item) { return py::bytes(to_bytes(item)); });
}

void bind_saving(py::module_& module) {
  bind_writer<Policy>(module);
  bind_writer<DualIV>(module);
  bind_writer<KernelGLM>(module);
  module.def("from_bytes", [](const py::bytes& bytes) {
    const std::string_view content(bytes);
    Saved saved = released(1, [&](const Execution& /*run*/) { return from_bytes(content); });
    if (saved.dual_iv) return py::cast(std::move(saved.dual_iv));
    return saved.policy ? py::cast(std::move(saved.policy)) : py::cast(std::move(saved.kernel_glm));
  });
  module.attr("SAVED_BEGINNING") = py::bytes(detail::kMagic);
  module.def("start_draft", [](const std::string& target, std::string_view beginning,
                               const std::string& source) {
    return py::bytes(on_disk([&] {
      return detail::text_of(detail::start_draft(u8path(target), beginning, u8path(source)));
    }));
  });
  module.def("move_into_place", [](const std::string& draft, const std::string& target) {
    on_disk([&] { detail::move_into_place(u8path(draft), u8path(target)); });
  });
  module.def("flush_name", [](const std::string& path) { detail::flush_name(u8path(path)); });
  module.def("sync_file",
             [](const std::string& path) { on_disk([&] { detail::sync_file(u8path(path)); }); });
}

}  // namespace ivbandit::bindings
