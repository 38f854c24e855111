#include "ivbandit/saving/saving.hpp"
#include "convert.hpp"

namespace ivbandit::bindings {

inline std::filesystem::path path_of(const py::bytes& encoded) {
  return std::filesystem::u8path(std::string(encoded));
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
    Saved saved = from_bytes(std::string_view(bytes));
    if (saved.dual_iv) return py::cast(std::move(saved.dual_iv));
    return saved.policy ? py::cast(std::move(saved.policy)) : py::cast(std::move(saved.kernel_glm));
  });
  // Returns errno, or 0.
  module.def("replace_file", [](const py::bytes& path, const py::bytes& bytes) {
    try {
      detail::replace_file(path_of(path), std::string_view(bytes));
      return 0;
    } catch (const std::filesystem::filesystem_error& error) {
      return error.code().value();
    }
  });
}

}  // namespace ivbandit::bindings
