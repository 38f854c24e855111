// Saves and loads every policy and model. Loading runs no code from the file.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "ivbandit/estimators/dual_iv.hpp"
#include "ivbandit/estimators/kernel_glm.hpp"
#include "ivbandit/policies/policy.hpp"

namespace ivbandit {

std::string to_bytes(const DualIV& model);
std::string to_bytes(const KernelGLM& model);
std::string to_bytes(const Policy& policy);

// What a file holds: exactly one of these is set.
struct Saved {
  std::unique_ptr<Policy> policy;
  std::unique_ptr<DualIV> dual_iv;
  std::unique_ptr<KernelGLM> kernel_glm;
};

Saved from_bytes(std::string_view bytes);

namespace detail {
void write_saved(const std::filesystem::path& path, std::string_view bytes);
}  // namespace detail

// Atomic: a crash leaves the old file whole. It replaces only a saved policy or model. File errors
// are std::filesystem::filesystem_error.
template <typename Item>
void save(const Item& item, const std::filesystem::path& path) {
  detail::write_saved(path, to_bytes(item));
}

Saved load(const std::filesystem::path& path);
std::unique_ptr<Policy> load_policy(const std::filesystem::path& path);

}  // namespace ivbandit
