// What a file holds: named sections, each with a version of its own and a record of fields.
#pragma once

#include <string>
#include <vector>

#include "ivbandit/saving/value.hpp"

namespace ivbandit::detail {

struct Section {
  std::string name;
  Index version = 1;
  Value fields;
};

using Document = std::vector<Section>;

std::string encoded(const Document& document);
Document decoded(std::string_view payload);

}  // namespace ivbandit::detail
