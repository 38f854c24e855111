// Sums on their way between the processes of one fit. Both ends run the same build, so these bytes
// have no version, and are never kept.
#pragma once

#include <string>

#include "ivbandit/saving/archive.hpp"

namespace ivbandit::detail {

template <typename Sums>
std::string sent(const Sums& sums) {
  Archive archive;
  archive.section("sums", 1, [&] { Stored<Sums>::transfer(archive, const_cast<Sums&>(sums)); });
  return encoded(archive.document());
}

template <typename Sums>
Sums received(std::string_view bytes, Sums blank) {
  Archive archive(decoded(bytes));
  archive.section("sums", 1, [&] { Stored<Sums>::transfer(archive, blank); });
  return blank;
}

}  // namespace ivbandit::detail
