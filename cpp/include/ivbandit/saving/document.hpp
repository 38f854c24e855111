// What a file holds: named sections, each with a version of its own and a record of fields.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "ivbandit/saving/value.hpp"

namespace ivbandit::detail {

struct Section {
  std::string name;
  Index version = 1;
  Value fields;
};

using Document = std::vector<Section>;

inline std::string encoded(const Document& document) {
  std::string out;
  put_word(length(document), out);
  for (const Section& section : document) {
    put_text(section.name, out);
    put_word(section.version, out);
    section.fields.encode(out);
  }
  return out;
}

inline Document decoded(std::string_view payload) {
  ByteReader in(payload);
  Document document;
  for (Index left = in.count(); left > 0; --left)
    document.push_back({std::string(in.text()), in.word(), Value::decode(in)});
  require_whole(in.exhausted());
  return document;
}

}  // namespace ivbandit::detail
