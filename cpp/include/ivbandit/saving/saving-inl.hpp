#pragma once

#include <utility>

#include "ivbandit/saving/container.hpp"
#include "ivbandit/saving/disk.hpp"
#include "ivbandit/saving/saving.hpp"
#include "ivbandit/saving/stored/options.hpp"
#include "ivbandit/saving/stored/policies.hpp"
#include "ivbandit/saving/version_1/reader.hpp"
#include "ivbandit/saving/version_2/reader.hpp"

namespace ivbandit {
namespace detail {

// Calls visit(name in the file, null pointer of that type) for every kind of policy.
template <typename Visit>
void each_policy_kind(const Visit& visit) {
  visit("Uniform", static_cast<Uniform*>(nullptr));
  visit("UCB1", static_cast<UCB1*>(nullptr));
  visit("BetaThompson", static_cast<BetaThompson*>(nullptr));
  visit("EpsilonGreedy", static_cast<EpsilonGreedy*>(nullptr));
  visit("OFULIV", static_cast<OFULIV*>(nullptr));
  visit("DIVELS", static_cast<DIVELS*>(nullptr));
  visit("IVBandit", static_cast<IVBandit*>(nullptr));
  visit("KernelIGW", static_cast<KernelIGW*>(nullptr));
  visit("KernelUCB", static_cast<KernelUCB*>(nullptr));
  visit("KernelTS", static_cast<KernelTS*>(nullptr));
  visit("GKBUCB", static_cast<GKBUCB*>(nullptr));
}

// Everything but the kind, the options and the features.
template <typename Kind>
void transfer_state(Archive& archive, Kind& item) {
  Stored<std::conditional_t<std::is_base_of_v<Policy, Kind>, Policy, Kind>>::sections(archive,
                                                                                      item);
}

template <typename Kind>
std::string written(std::string kind, const Kind& item) {
  Archive archive;
  auto options = item.options();
  archive.section("kind", 1, [&] { archive("name", kind); });
  archive.section("options", 1, [&] { Stored<decltype(options)>::transfer(archive, options); });
  transfer_state(archive, const_cast<Kind&>(item));  // Saving changes nothing.
  Stored<Features>::section(archive);
  return framed(encoded(archive.document()));
}

// The options go through the constructor, and so through its checks.
template <typename Kind>
std::unique_ptr<Kind> read(Archive& archive) {
  std::decay_t<decltype(std::declval<Kind>().options())> options;
  archive.section("options", 1, [&] { Stored<decltype(options)>::transfer(archive, options); });
  auto item = std::make_unique<Kind>(std::move(options));
  Stored<Features>::section(archive);
  transfer_state(archive, *item);
  require(archive.document().empty(),
          "the file has a section that this ivbandit does not know; upgrade ivbandit");
  return item;
}

IVBANDIT_INLINE void write_saved(const std::filesystem::path& path, std::string_view bytes) {
  replace_file(path, kMagic, bytes);
}

inline Document document_in(std::string_view bytes) {
  const Payload payload = unframed(bytes);
  Document document =
      payload.version == 1 ? version_1::Reader(payload.bytes).read() : decoded(payload.bytes);
  return payload.version <= 2 ? version_2::Reader(std::move(document)).read() : document;
}

}  // namespace detail

IVBANDIT_INLINE std::string to_bytes(const DualIV& model) {
  return detail::written("DualIV", model);
}

IVBANDIT_INLINE std::string to_bytes(const KernelGLM& model) {
  return detail::written("KernelGLM", model);
}

IVBANDIT_INLINE std::string to_bytes(const Policy& policy) {
  std::string bytes;
  detail::each_policy_kind([&](const char* name, auto* type) {
    using Kind = std::remove_pointer_t<decltype(type)>;
    if (const auto* item = dynamic_cast<const Kind*>(&policy)) bytes = detail::written(name, *item);
  });
  detail::require(!bytes.empty(), "only the library's own policies can be saved");
  return bytes;
}

IVBANDIT_INLINE Saved from_bytes(std::string_view bytes) {
  detail::Archive archive(detail::document_in(bytes));
  std::string kind;
  archive.section("kind", 1, [&] { archive("name", kind); });
  Saved saved;
  if (kind == "DualIV") saved.dual_iv = detail::read<DualIV>(archive);
  if (kind == "KernelGLM") saved.kernel_glm = detail::read<KernelGLM>(archive);
  detail::each_policy_kind([&](const char* name, auto* type) {
    if (kind == name) saved.policy = detail::read<std::remove_pointer_t<decltype(type)>>(archive);
  });
  archive.check(saved.policy || saved.dual_iv || saved.kernel_glm);
  return saved;
}

IVBANDIT_INLINE Saved load(const std::filesystem::path& path) {
  return from_bytes(detail::read_file(path));
}

IVBANDIT_INLINE std::unique_ptr<Policy> load_policy(const std::filesystem::path& path) {
  Saved saved = load(path);
  detail::require(saved.policy != nullptr, detail::text_of(path),
                  " holds a regression model, not a policy");
  return std::move(saved.policy);
}

}  // namespace ivbandit
