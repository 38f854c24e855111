#pragma once

#include <array>
#include <charconv>
#include <iomanip>
#include <locale>
#include <sstream>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/data/record_encoder.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE RecordEncoder RecordEncoder::like(Span<Fields> records) {
  constexpr Index kSpare = 24;
  constexpr Index kForText = 128;      // For each field that is not a number,
  constexpr Index kMostForText = 512;  // but no more than this, as each round stores its row.
  std::map<std::string_view, bool> has_text;
  for (const Fields& record : records) {
    for (const auto& [name, field] : record) has_text[name] |= !field.number;
  }
  Index texts = 0;
  for (const auto& [name, text] : has_text) texts += text ? 1 : 0;
  const Index room = kSpare + std::min(kForText * texts, kMostForText);
  return with_room(2 * length(has_text) + room, room / 4);
}

IVBANDIT_INLINE RecordEncoder RecordEncoder::with_room(Index width, Index shared) {
  RecordEncoder encoder;
  encoder.width_ = width;
  encoder.shared_ = shared;
  return encoder;
}

IVBANDIT_INLINE RecordEncoder RecordEncoder::of_table(const std::vector<Column>& columns,
                                                      Span<double> usual) {
  RecordEncoder encoder;
  for (Index j = 0; j < length(columns); ++j) {
    const auto& [name, categories] = columns[j];
    if (categories.empty())
      encoder.slots_[{name, ""}] = {encoder.used_++, j < usual.size() ? usual[j] : kUnknown};
    for (const std::string& category : categories)
      encoder.slots_[{name, "=" + category}] = {encoder.used_++};
  }
  encoder.width_ = encoder.used_;
  return encoder;
}

IVBANDIT_INLINE std::vector<std::string> RecordEncoder::numeric_columns() const {
  std::vector<std::string> names(used_);
  for (const auto& [key, slot] : slots_) {
    if (!is_of_table() || !key.second.empty()) return {};
    names[slot.column] = key.first;
  }
  return names;
}

IVBANDIT_INLINE Index RecordEncoder::write(const Fields& record, double* row, bool& teaches) const {
  check(record);
  if (is_of_table()) return write_columns(record, row, teaches);
  Index unfamiliar = 0;
  for (const auto& [name, given] : record) {
    const Field field = as_known(name, given);
    const auto found = field.text || field.number ? slots_.find(key_of(name, field)) : slots_.end();
    if (found != slots_.end()) {
      const auto [column, origin] = found->second;
      row[column] = 1;
      if (field.number) row[column + 1] = *field.number - origin;
      continue;
    }
    ++unfamiliar;
    if (!field.text && !field.number) continue;
    teaches = teaches || has_room();
    if (field.text) row[width_ - 1 - static_cast<Index>(hash_of(name + *field.text) % shared_)] = 1;
  }
  return unfamiliar;
}

IVBANDIT_INLINE void RecordEncoder::learn(const Fields& record) {
  for (const auto& [name, given] : record) {
    const Field field = as_known(name, given);
    const auto found = slots_.find({name, ""});
    if (is_of_table()) {
      if (field.number && found != slots_.end() && std::isnan(found->second.origin))
        found->second.origin = *field.number;
    } else if ((field.text || field.number) && has_room() &&
               slots_.emplace(key_of(name, field), Slot{used_, field.number.value_or(0)}).second) {
      used_ += field.number ? 2 : 1;
    }
  }
}

IVBANDIT_INLINE std::string RecordEncoder::digest_of(std::string_view text) {
  constexpr int kBase = 36;  // 64 bits then take 13 letters, which a string holds in place.
  std::array<char, 13> letters{};
  char* const first = letters.data();
  return {first, std::to_chars(first, first + letters.size(), hash_of(text), kBase).ptr};
}

IVBANDIT_INLINE std::string RecordEncoder::spelling_of(double number) {
  constexpr int kDigits = 16;  // They spell every whole number that a double holds exactly.
  return message(std::setprecision(kDigits), number);
}

IVBANDIT_INLINE Field RecordEncoder::as_known(const std::string& name, const Field& field) const {
  const std::string known_as = is_of_table() ? name : digest_of(name);
  if (slots_.count({known_as, ""}) > 0) {
    if (!field.text) return field;
    std::istringstream text(*field.text);
    text.imbue(std::locale::classic());
    double number = 0;
    return text >> number && (text >> std::ws).eof() ? Field(number) : field;
  }
  if (!field.number) return field;
  const Field category = spelling_of(*field.number);
  return is_of_table() || slots_.count(key_of(name, category)) > 0 ? category : field;
}

IVBANDIT_INLINE void RecordEncoder::check(const Fields& record) {
  require(length(record) <= limits::kFields, "a record has ", record.size(),
          " fields, and the limit is ", limits::kFields);
  for (const auto& [name, field] : record) {
    require(length(name) <= limits::kText && (!field.text || length(*field.text) <= limits::kText),
            "a field's name or text is over the limit of ", limits::kText, " bytes");
    require(!field.number || std::isfinite(*field.number), "the field '", name, "' is infinite");
  }
}

IVBANDIT_INLINE Index RecordEncoder::write_columns(const Fields& record, double* row,
                                                   bool& teaches) const {
  Index unfamiliar = 0;
  for (auto slot = slots_.begin(); slot != slots_.end();) {
    const std::string& name = slot->first.first;
    const auto given = record.find(name);
    require(given != record.end(), "the record lacks the column '", name,
            "'; give it a missing value if it is not known");
    const Field field = as_known(name, given->second);
    if (slot->first.second.empty()) {
      const auto [column, usual] = slot->second;
      require(!field.text, "the column '", name, "' takes a number, and got text");
      row[column] = field.number.value_or(std::isnan(usual) ? 0 : usual);
      teaches = teaches || (field.number && std::isnan(usual));
      unfamiliar += field.number ? 0 : 1;
    } else {
      const auto found = slots_.find({name, "=" + field.text.value_or("")});
      if (found != slots_.end()) row[found->second.column] = 1;
      unfamiliar += found == slots_.end() ? 1 : 0;
    }
    slot = slots_.lower_bound({name, ">"});  // The letter after "=".
  }
  return unfamiliar;
}

}  // namespace ivbandit::detail
