// Turns records into rows of a fixed width, while new fields and categories keep coming.
#pragma once

#include <array>
#include <charconv>
#include <iomanip>
#include <locale>
#include <map>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ivbandit/base/hash.hpp"
#include "ivbandit/data/fields.hpp"
#include "ivbandit/data/schema.hpp"

namespace ivbandit::detail {

// A category has a 0/1 column. A number has a column for its distance from the first value seen,
// and one that says whether it is present, so a row that lacks a field is 0 throughout it. Columns
// are handed out as they are needed. Once they run out, new fields share the last few by a hash.
// Names and categories may be personal, so it keeps only their digests.
//
// An encoder for a table's columns has just those, and puts a usual value for a missing number.
class RecordEncoder {
 public:
  RecordEncoder() = default;

  // With room for more than these records show.
  static RecordEncoder like(Span<Fields> records) {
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

  static RecordEncoder with_room(Index width, Index shared) {
    RecordEncoder encoder;
    encoder.width_ = width;
    encoder.shared_ = shared;
    return encoder;
  }

  // usual: (columns), or empty. Where there is none, the first value that is seen becomes it.
  static RecordEncoder of_table(const std::vector<Column>& columns, Span<double> usual = {}) {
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

  Index width() const { return width_; }

  // For a table whose columns are all numbers, their names in order. Otherwise it is empty.
  std::vector<std::string> numeric_columns() const {
    std::vector<std::string> names(used_);
    for (const auto& [key, slot] : slots_) {
      if (!is_of_table() || !key.second.empty()) return {};
      names[slot.column] = key.first;
    }
    return names;
  }

  // Writes a row, which must be 0. Returns how many values were new or missing. `teaches` is set if
  // learn would change anything.
  Index write(const Fields& record, double* row, bool& teaches) const {
    check(record);
    if (is_of_table()) return write_columns(record, row, teaches);
    Index unfamiliar = 0;
    for (const auto& [name, given] : record) {
      const Field field = as_known(name, given);
      const auto found =
          field.text || field.number ? slots_.find(key_of(name, field)) : slots_.end();
      if (found != slots_.end()) {
        const auto [column, origin] = found->second;
        row[column] = 1;
        if (field.number) row[column + 1] = *field.number - origin;
        continue;
      }
      ++unfamiliar;
      if (!field.text && !field.number) continue;
      teaches = teaches || has_room();
      if (field.text)
        row[width_ - 1 - static_cast<Index>(hash_of(name + *field.text) % shared_)] = 1;
    }
    return unfamiliar;
  }

  void learn(const Fields& record) {
    for (const auto& [name, given] : record) {
      const Field field = as_known(name, given);
      const auto found = slots_.find({name, ""});
      if (is_of_table()) {
        if (field.number && found != slots_.end() && std::isnan(found->second.origin))
          found->second.origin = *field.number;
      } else if ((field.text || field.number) && has_room() &&
                 slots_.emplace(key_of(name, field), Slot{used_, field.number.value_or(0)})
                     .second) {
        used_ += field.number ? 2 : 1;
      }
    }
  }

  static std::uint64_t hash_of(std::string_view text) {
    Hash hash;
    for (const char letter : text) hash.add(static_cast<unsigned char>(letter));
    return hash.value();
  }

 private:
  friend struct Stored<RecordEncoder>;

  static constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

  // A field's name, and then "" for a number or "=" and the category. Only a table's are plain.
  using Key = std::pair<std::string, std::string>;
  struct Slot {
    Index column = 0;
    double origin = 0;
  };

  bool is_of_table() const { return shared_ == 0; }
  bool has_room() const { return used_ + 2 <= width_ - shared_; }

  static std::string digest_of(std::string_view text) {
    constexpr int kBase = 36;  // 64 bits then take 13 letters, which a string holds in place.
    std::array<char, 13> letters{};
    char* const first = letters.data();
    return {first, std::to_chars(first, first + letters.size(), hash_of(text), kBase).ptr};
  }

  static Key key_of(const std::string& name, const Field& field) {
    return {digest_of(name), field.text ? "=" + digest_of(*field.text) : ""};
  }

  static std::string spelling_of(double number) {
    constexpr int kDigits = 16;  // They spell every whole number that a double holds exactly.
    return message(std::setprecision(kDigits), number);
  }

  // Clients differ in what they send as text. So "42.5" is a number in a field of numbers, and 7 is
  // the category "7" in a field that has one.
  Field as_known(const std::string& name, const Field& field) const {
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

  static void check(const Fields& record) {
    require(length(record) <= limits::kFields, "a record has ", record.size(),
            " fields, and the limit is ", limits::kFields);
    for (const auto& [name, field] : record) {
      require(
          length(name) <= limits::kText && (!field.text || length(*field.text) <= limits::kText),
          "a field's name or text is over the limit of ", limits::kText, " bytes");
      require(!field.number || std::isfinite(*field.number), "the field '", name, "' is infinite");
    }
  }

  Index write_columns(const Fields& record, double* row, bool& teaches) const {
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

  std::map<Key, Slot> slots_;
  Index width_ = 0;
  Index shared_ = 0;
  Index used_ = 0;
};

}  // namespace ivbandit::detail
