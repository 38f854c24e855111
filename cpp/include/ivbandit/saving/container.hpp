// The frame around a saved policy or model, and how it reaches the disk.
#pragma once

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <string>
#include <string_view>
#include <system_error>

#include "ivbandit/saving/value.hpp"

#if __has_include(<unistd.h>)
#include <fcntl.h>
#include <unistd.h>
#endif

namespace ivbandit {

inline constexpr std::uint64_t kFormatVersion = 2;

namespace detail {

inline constexpr std::string_view kMagic = "IVBANDIT";

// The CRC-32 of zlib and PNG.
inline std::uint64_t crc32(std::string_view bytes) {
  static constexpr auto kTable = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t i = 0; i < table.size(); ++i) {
      table[i] = i;
      for (int bit = 0; bit < 8; ++bit)
        table[i] = (table[i] >> 1U) ^ ((table[i] & 1U) * 0xedb88320U);
    }
    return table;
  }();
  std::uint32_t crc = ~0U;
  for (const char byte : bytes)
    crc = kTable[(crc ^ static_cast<unsigned char>(byte)) & 0xffU] ^ (crc >> 8U);
  return ~crc;
}

// magic | version | length of the payload | its checksum | payload
inline std::string framed(std::string_view payload, std::uint64_t version = kFormatVersion) {
  std::string bytes(kMagic);
  for (const std::uint64_t word : {version, std::uint64_t{payload.size()}, crc32(payload)})
    put_word(word, bytes);
  return bytes.append(payload);
}

struct Payload {
  std::uint64_t version = 0;
  std::string_view bytes;
};

inline Payload unframed(std::string_view bytes) {
  constexpr std::size_t kHeader = 32;
  require(!bytes.empty(), "the file is empty");
  require(bytes.substr(0, kMagic.size()) == kMagic.substr(0, bytes.size()),
          "this is not an ivbandit file");
  require(bytes.size() >= kHeader, "the file is cut off within its header");
  ByteReader header(bytes.substr(kMagic.size()));
  const auto version = header.word<std::uint64_t>();
  const auto size = header.word<std::uint64_t>();
  const auto checksum = header.word<std::uint64_t>();
  require(version <= kFormatVersion, "the file has format version ", version,
          ", newer than version ", kFormatVersion, " that this ivbandit reads; upgrade ivbandit");
  const std::string_view payload = bytes.substr(kHeader);
  require(payload.size() >= size, "the file is cut off: it has ", payload.size(), " of ", size,
          " bytes of data");
  require(version > 0 && payload.size() == size && crc32(payload) == checksum,
          "the file is corrupted: its checksum does not match");
  return {version, payload};
}

[[noreturn]] inline void fail_on(const std::filesystem::path& path, const char* action,
                                 int code = errno) {
  throw std::filesystem::filesystem_error(action, path,
                                          std::error_code(code, std::generic_category()));
}

inline std::string read_file(const std::filesystem::path& path) {
  if (std::filesystem::is_directory(path)) fail_on(path, "cannot read", EISDIR);
  std::ifstream file(path, std::ios::binary);
  if (!file) fail_on(path, "cannot read");
  return {std::istreambuf_iterator<char>(file), {}};
}

// A new name survives a power cut only once its folder is synced. The file is in place by then, and
// some file systems cannot sync a folder, so a failure is no error.
inline void sync_folder([[maybe_unused]] const std::filesystem::path& folder) {
#if __has_include(<unistd.h>)
  const int handle = ::open(folder.empty() ? "." : folder.c_str(), O_RDONLY);
  if (handle < 0) return;
  fsync(handle);
  ::close(handle);
#endif
}

// Writes beside the target and renames, so that a crash leaves either the old file or the new.
inline void replace_file(const std::filesystem::path& path, std::string_view bytes) {
  namespace fs = std::filesystem;
  const fs::path target = fs::is_symlink(path) ? fs::weakly_canonical(path) : path;
  require(!fs::exists(target) || fs::is_regular_file(target), "cannot save to ", path.string(),
          ": it is not a file");
  fs::path draft = target;
  draft += message(".", std::hex, std::random_device()(), ".tmp");
  std::FILE* file = std::fopen(draft.string().c_str(), "wbx");
  if (file == nullptr) fail_on(path, "cannot write");
  std::error_code error;
  if (fs::exists(target, error)) fs::permissions(draft, fs::status(target).permissions(), error);
  bool whole =
      std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() && std::fflush(file) == 0;
#if __has_include(<unistd.h>)
  whole = whole && fsync(fileno(file)) == 0;
#endif
  whole = std::fclose(file) == 0 && whole;
  error.assign(whole ? 0 : errno, std::generic_category());
  if (whole) fs::rename(draft, target, error);
  if (whole && !error) return sync_folder(target.parent_path());
  const int code = error.value();
  fs::remove(draft, error);
  fail_on(path, "cannot write", code);
}

}  // namespace detail
}  // namespace ivbandit
