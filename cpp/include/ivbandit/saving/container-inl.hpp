#pragma once

#include <array>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/saving/container.hpp"
#include "ivbandit/saving/value.hpp"

namespace ivbandit::detail {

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

IVBANDIT_INLINE std::string framed(std::string_view payload, std::uint64_t version) {
  std::string bytes(kMagic);
  for (const std::uint64_t word : {version, std::uint64_t{payload.size()}, crc32(payload)})
    put_word(word, bytes);
  return bytes.append(payload);
}

IVBANDIT_INLINE Payload unframed(std::string_view bytes) {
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

}  // namespace ivbandit::detail
