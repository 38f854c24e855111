// How a file reaches the disk whole, and in the place of no other data. This is the only header
// that calls the operating system.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <string>
#include <string_view>
#include <system_error>
#include <tuple>
#include <vector>

#include "ivbandit/base/checks.hpp"

#if defined(_WIN32)
#include <io.h>

// Declared as <windows.h> declares them, since its macros must not reach the embedder's code.
extern "C" {
__declspec(dllimport) int __stdcall MoveFileExW(const wchar_t*, const wchar_t*, unsigned long);
__declspec(dllimport) unsigned long __stdcall GetLastError();
}
#else
#include <unistd.h>
#endif
#if defined(__linux__)
#include <linux/limits.h>
#include <sys/xattr.h>
#endif

namespace ivbandit::detail {

// In UTF-8, which holds every name. On Windows, path.string() can throw.
inline std::string text_of(const std::filesystem::path& path) {
  const auto text = path.u8string();
  return {text.begin(), text.end()};
}

inline std::error_code last_error() { return {errno, std::generic_category()}; }

[[noreturn]] inline void fail_on(const std::filesystem::path& path, const char* action,
                                 std::error_code error = last_error()) {
  throw std::filesystem::filesystem_error(action, path, error);
}

#if defined(_WIN32)

// The file has the access list of its folder.
inline std::error_code create_file(const std::filesystem::path& path,
                                   const std::filesystem::path& /*replaced*/,
                                   const std::filesystem::path& /*source*/) {
  const int handle = _wopen(path.c_str(), _O_WRONLY | _O_CREAT | _O_EXCL, _S_IREAD | _S_IWRITE);
  if (handle < 0) return last_error();
  _close(handle);
  return {};
}

// _commit calls FlushFileBuffers, which needs the right to write.
inline std::error_code flush_to_disk(const std::filesystem::path& path) {
  const int handle = _wopen(path.c_str(), _O_RDWR | _O_BINARY);
  if (handle < 0) return last_error();
  const std::error_code error = _commit(handle) == 0 ? std::error_code() : last_error();
  _close(handle);
  return error;
}

// Windows has no call for that. A move that writes through takes its place.
inline void flush_name(const std::filesystem::path& /*path*/) {}

inline std::error_code rename_file(const std::filesystem::path& from,
                                   const std::filesystem::path& to) {
  constexpr unsigned long kReplaceExisting = 0x1;
  constexpr unsigned long kWriteThrough = 0x8;
  if (MoveFileExW(from.c_str(), to.c_str(), kReplaceExisting | kWriteThrough) != 0) return {};
  return {static_cast<int>(GetLastError()), std::system_category()};
}

#else

// Where a file has an access list, its group's permissions are only that list's mask.
inline void copy_access_list([[maybe_unused]] const std::filesystem::path& from,
                             [[maybe_unused]] int handle) {
#if defined(__linux__)
  constexpr const char* kName = "system.posix_acl_access";
  std::vector<char> list(XATTR_SIZE_MAX);
  const ssize_t size = getxattr(from.c_str(), kName, list.data(), list.size());
  if (size > 0) fsetxattr(handle, kName, list.data(), static_cast<std::size_t>(size), 0);
#endif
}

// Makes an empty file with the owner and the permissions of the one that it will replace. A new one
// has no permission that its source lacks.
inline std::error_code create_file(const std::filesystem::path& path,
                                   const std::filesystem::path& replaced,
                                   const std::filesystem::path& source) {
  constexpr mode_t kOwner = S_IRUSR | S_IWUSR;
  constexpr mode_t kAnyone = kOwner | S_IRGRP | S_IWGRP | S_IROTH | S_IWOTH;
  struct stat old{};
  const bool replaces = ::stat(replaced.c_str(), &old) == 0;
  if (!replaces && ::stat(source.c_str(), &old) != 0) old.st_mode = kAnyone;
  const int handle = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                            kOwner | (replaces ? 0 : old.st_mode & kAnyone));
  if (handle < 0) return last_error();
  if (replaces) {
    // Only root can give a file away, and only a member can give it to a group.
    std::ignore = ::fchown(handle, old.st_uid, static_cast<gid_t>(-1));
    const bool same_group = ::fchown(handle, static_cast<uid_t>(-1), old.st_gid) == 0;
    if (same_group) copy_access_list(replaced, handle);
    const mode_t kept = same_group ? S_IRWXU | S_IRWXG | S_IRWXO : S_IRWXU | S_IRWXO;
    ::fchmod(handle, kOwner | (old.st_mode & kept));
  }
  ::close(handle);
  return {};
}

inline bool flush_handle(int handle) {
#if defined(F_FULLFSYNC)
  // On macOS, fsync leaves the data in the drive's cache. Not every file system can do better.
  if (fcntl(handle, F_FULLFSYNC) != -1) return true;
#endif
  return fsync(handle) == 0;
}

inline std::error_code flush_to_disk(const std::filesystem::path& path) {
  const int handle = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (handle < 0) return last_error();
  const std::error_code error = flush_handle(handle) ? std::error_code() : last_error();
  ::close(handle);
  return error;
}

// A new name survives a power cut only once its folder is flushed. The file is in place by then,
// and some file systems cannot flush a folder, so a failure is no error.
inline void flush_name(const std::filesystem::path& path) {
  std::ignore = flush_to_disk(path.has_parent_path() ? path.parent_path() : ".");
}

inline std::error_code rename_file(const std::filesystem::path& from,
                                   const std::filesystem::path& to) {
  std::error_code error;
  std::filesystem::rename(from, to, error);
  return error;
}

#endif

inline std::string read_file(const std::filesystem::path& path) {
  if (std::filesystem::is_directory(path))
    fail_on(path, "cannot read", std::make_error_code(std::errc::is_a_directory));
  std::ifstream file(path, std::ios::binary);
  if (!file) fail_on(path, "cannot read");
  return {std::istreambuf_iterator<char>(file), {}};
}

// Makes a file's content and its name survive a power cut.
inline void sync_file(const std::filesystem::path& path) {
  if (const std::error_code error = flush_to_disk(path)) fail_on(path, "cannot write", error);
  flush_name(path);
}

// A crash leaves either the old target or the whole of the draft in its place.
inline void move_into_place(const std::filesystem::path& draft,
                            const std::filesystem::path& target) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  std::error_code error = flush_to_disk(draft);
  if ((fs::status(target, ignored).permissions() & fs::perms::owner_write) == fs::perms::none)
    fs::permissions(draft, fs::perms::owner_write, fs::perm_options::remove, ignored);
  if (!error) error = rename_file(draft, target);
  if (error) fail_on(target, "cannot write", error);
  flush_name(target);
}

// A file takes the place only of an empty one, or of one of its own kind, which is known by how it
// begins. Nothing takes that of a database's log, which may be empty while it is in use.
inline void require_replaceable(const std::filesystem::path& path, std::string_view beginning) {
  namespace fs = std::filesystem;
  if (!fs::exists(path)) return;
  require(fs::is_regular_file(path), "cannot save to ", text_of(path), ": it is not a file");
  const fs::path target = fs::canonical(path);
  const std::string name = text_of(target);
  const std::size_t dash = name.rfind('-');
  // To close a database would drop this process's locks on it, so one in use is not opened.
  bool other = fs::exists(fs::path(target) += "-wal") ||
               (dash != std::string::npos && name.substr(dash) == "-wal");
  if (!other && fs::file_size(target) > 0) {
    std::string found(beginning.size(), '\0');
    std::ifstream file(target, std::ios::binary);
    if (!file) fail_on(path, "cannot read");
    file.read(found.data(), static_cast<std::streamsize>(found.size()));
    other = found != beginning;
  }
  if (other)
    fail_on(path, "would destroy other data", std::make_error_code(std::errc::file_exists));
}

// Makes an empty file beside the target, for move_into_place. The source is where its content comes
// from, and may be empty.
inline std::filesystem::path start_draft(const std::filesystem::path& target,
                                         std::string_view beginning,
                                         const std::filesystem::path& source) {
  require_replaceable(target, beginning);
  std::filesystem::path draft = target;
  draft += message(".", std::random_device()(), ".tmp");
  if (const std::error_code error = create_file(draft, target, source))
    fail_on(target, "cannot write", error);
  return draft;
}

inline void replace_file(const std::filesystem::path& path, std::string_view beginning,
                         std::string_view bytes) {
  namespace fs = std::filesystem;
  const fs::path target = fs::is_symlink(path) ? fs::weakly_canonical(path) : path;
  const fs::path draft = start_draft(target, beginning, {});
  try {
    std::ofstream file(draft, std::ios::binary);
    file.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
    file.close();
    if (!file) fail_on(path, "cannot write");
    move_into_place(draft, target);
  } catch (const fs::filesystem_error&) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw;
  }
}

}  // namespace ivbandit::detail
