// The frame around a saved policy or model.
#pragma once

#include <string>
#include <string_view>

namespace ivbandit {

inline constexpr std::uint64_t kFormatVersion = 3;

namespace detail {

inline constexpr std::string_view kMagic = "IVBANDIT";

// magic | version | length of the payload | its checksum | payload
std::string framed(std::string_view payload, std::uint64_t version = kFormatVersion);

struct Payload {
  std::uint64_t version = 0;
  std::string_view bytes;
};

Payload unframed(std::string_view bytes);

}  // namespace detail
}  // namespace ivbandit
