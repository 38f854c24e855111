#pragma once

#include "ivbandit/saving/document.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE std::string encoded(const Document& document) {
  std::string out;
  put_word(length(document), out);
  for (const Section& section : document) {
    put_text(section.name, out);
    put_word(section.version, out);
    section.fields.encode(out);
  }
  return out;
}

IVBANDIT_INLINE Document decoded(std::string_view payload) {
  ByteReader in(payload);
  Document document;
  for (Index left = in.count(); left > 0; --left)
    document.push_back({std::string(in.text()), in.word(), Value::decode(in)});
  require_whole(in.exhausted());
  return document;
}

}  // namespace ivbandit::detail
