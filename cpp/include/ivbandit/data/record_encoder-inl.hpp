#pragma once

#include <array>
#include <charconv>
#include <iomanip>
#include <locale>
#include <set>
#include <sstream>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/base/random.hpp"
#include "ivbandit/data/record_encoder.hpp"

namespace ivbandit::detail {

// Writes one record, a value at a time.
class RecordEncoder::Writer {
 public:
  Writer(const RecordEncoder& encoder, double* row) : row(row), encoder_(encoder) {}

  double* row;
  Written written;

  void add_category(const std::string& name, const std::string& category) {
    if (const auto column = encoder_.column_of(name, category)) {
      row[*column] = 1;
      return;
    }
    ++written.unfamiliar;
    written.teaches = written.teaches || encoder_.has_room(1 + kForNumbers);
    pairs_[key_from(child_seed(hash_of(name), hash_of(category)))] = 1;
    if (encoder_.shared_ > 0)
      row[encoder_.width_ - 1 - static_cast<Index>(hash_of(name + category) % encoder_.shared_)] =
          1;
  }

  void add_numbers(const std::string& name, Span<double> numbers, bool is_list) {
    const Index key = key_of_field(name);
    const auto known = encoder_.lengths_.find(key);
    const bool is_known = known != encoder_.lengths_.end();
    if (is_list && is_known && known->second > 0) {
      require(known->second == numbers.size(), "the field '", name, "' has ", numbers.size(),
              " numbers, but it had ", known->second, "; give another embedding another name");
    }
    const auto slot = encoder_.slots_.find(is_list ? key_of_list(name, numbers.size())
                                                   : Key(digest_of(name), ""));
    if (slot != encoder_.slots_.end()) {
      require(slot->second.column + numbers.size() < encoder_.width_, "the field '", name,
              "' has more numbers than it had");
      double* cell = row + slot->second.column;
      *cell++ = 1;
      for (const double number : numbers) *cell++ = number - slot->second.origin;
      return;
    }
    ++written.unfamiliar;
    written.teaches = written.teaches || encoder_.has_room(1 + numbers.size()) ||
                      (!is_list && !is_known && length(encoder_.lengths_) < kMostLengths);
    present_ = child_seed(present_, key);
    for (Index j = 0; j < numbers.size(); ++j) {
      if (numbers[j] != 0)
        pairs_[is_list ? key_from(child_seed(child_seed(key, numbers.size()), j)) : key] =
            numbers[j];
    }
  }

  // One flag says which numbers without a column are present, as most come together.
  Written finish() {
    if (present_ != 0) pairs_[key_from(present_)] = 1;
    for (const auto& [key, value] : pairs_)
      written.pairs.insert(written.pairs.end(), {static_cast<double>(key), value});
    return std::move(written);
  }

 private:
  const RecordEncoder& encoder_;
  std::map<Index, double> pairs_;
  std::uint64_t present_ = 0;
};

IVBANDIT_INLINE RecordEncoder RecordEncoder::like(Span<const Fields*> records) {
  constexpr Index kSpare = 8;
  constexpr Index kForText = 128;      // For each field that is not a number,
  constexpr Index kMostForText = 512;  // but no more than this, as each round stores its row.
  constexpr Index kTelling = 1000;  // So many records show most of the categories that are common.
  std::map<std::string_view, Index> numbers;
  std::map<Index, Index> lengths;
  std::set<std::string_view> texts;
  std::set<std::pair<std::string_view, std::string_view>> categories;
  for (const Fields* record : records) {
    check(*record);
    for (const auto& [name, field] : *record) {
      numbers[name] = std::max({numbers[name], length(field.numbers), Index{1}});
      if (!field.number && field.numbers.empty()) texts.insert(name);
      if (!field.numbers.empty()) lengths.emplace(key_of_field(name), length(field.numbers));
      if (length(categories) >= kMostForText) continue;
      if (field.text) categories.emplace(name, *field.text);
      for (const std::string& tag : field.tags) categories.emplace(name, tag);
    }
  }
  Index width = 0;
  for (const auto& [name, count] : numbers) width += 1 + count;
  const Index for_text =
      records.size() < kTelling ? kForText * length(texts) : 2 * length(categories);
  RecordEncoder encoder = with_columns(std::min(width, 2 * limits::kValues) + kForNumbers + kSpare +
                                       std::min(for_text, kMostForText));
  encoder.lengths_ = std::move(lengths);
  return encoder;
}

IVBANDIT_INLINE RecordEncoder RecordEncoder::with_columns(Index width) {
  RecordEncoder encoder;
  encoder.width_ = width;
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
  encoder.is_of_table_ = true;
  return encoder;
}

IVBANDIT_INLINE std::vector<std::string> RecordEncoder::numeric_columns() const {
  std::vector<std::string> names(used_);
  for (const auto& [key, slot] : slots_) {
    if (!is_of_table_ || !key.second.empty()) return {};
    names[slot.column] = key.first;
  }
  return names;
}

IVBANDIT_INLINE std::optional<Index> RecordEncoder::column_of(const std::string& name,
                                                              const std::string& category) const {
  const auto found = slots_.find(is_of_table_ ? Key(name, "=" + category) : key_of(name, category));
  return found == slots_.end() ? std::nullopt : std::optional(found->second.column);
}

IVBANDIT_INLINE RecordEncoder::Written RecordEncoder::write(const Fields& record,
                                                            double* row) const {
  check(record);
  Writer writer(*this, row);
  if (is_of_table_) {
    write_columns(record, writer);
    return writer.finish();
  }
  for (const auto& [name, given] : record) {
    const std::optional<Field> other = respelt(name, given);
    const Field& field = other ? *other : given;
    if (field.text) writer.add_category(name, *field.text);
    if (field.number) writer.add_numbers(name, {&*field.number, 1}, false);
    for (const std::string& tag : field.tags) writer.add_category(name, tag);
    if (!field.numbers.empty()) writer.add_numbers(name, field.numbers, true);
    if (!field.text && !field.number && !field.is_list) ++writer.written.unfamiliar;
  }
  return writer.finish();
}

IVBANDIT_INLINE void RecordEncoder::learn(const Fields& record) {
  for (const auto& [name, given] : record) {
    const Field field = respelt(name, given).value_or(given);
    const auto found = slots_.find({name, ""});
    if (!is_of_table_) {
      learn_field(name, field);
    } else if (field.number && found != slots_.end() && std::isnan(found->second.origin)) {
      found->second.origin = *field.number;
    }
  }
}

IVBANDIT_INLINE void RecordEncoder::learn_field(const std::string& name, const Field& field) {
  // A larger number may be a sentinel, and later ones would lose their digits beside it.
  constexpr double kLargestOrigin = 1e8;
  const auto give = [&](const Key& key, Index columns, Index left, double origin) {
    if (has_room(columns + left) && slots_.emplace(key, Slot{used_, origin}).second)
      used_ += columns;
    return slots_.count(key) > 0;
  };
  if (field.text) give(key_of(name, *field.text), 1, kForNumbers, 0);
  for (const std::string& tag : field.tags) give(key_of(name, tag), 1, kForNumbers, 0);
  const bool may_grow = length(lengths_) < kMostLengths;
  if (field.number) {
    const double origin = std::abs(*field.number) < kLargestOrigin ? *field.number : 0;
    if (!give({digest_of(name), ""}, 2, 0, origin) && may_grow)
      lengths_.emplace(key_of_field(name), 0);
  }
  const Index count = length(field.numbers);
  if (count > 0) give(key_of_list(name, count), 1 + count, 0, 0);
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

IVBANDIT_INLINE std::optional<Field> RecordEncoder::respelt(const std::string& name,
                                                            const Field& field) const {
  constexpr double kSentinel =
      1e30;  // No measurement is so large, and the largest float is larger.
  constexpr double kLargestInteger = 0x1p63;
  if (const double size = std::abs(field.number.value_or(0));
      size >= kSentinel || size == kLargestInteger)
    return Field();
  if (!field.text && !field.number) return {};
  const std::string known_as = is_of_table_ ? name : digest_of(name);
  const bool has_numbers =
      slots_.count({known_as, ""}) > 0 || lengths_.count(key_of_field(name)) > 0;
  const auto category = slots_.lower_bound({known_as, "="});
  const bool has_categories = category != slots_.end() && category->first.first == known_as;
  if (field.number) {
    if (has_numbers || !has_categories) return {};
    const std::string spelling = spelling_of(*field.number);
    return is_of_table_ || column_of(name, spelling) ? std::optional(Field(spelling))
                                                     : std::nullopt;
  }
  if (!has_numbers &&
      (is_of_table_ || field.text->find('.') == std::string::npos || column_of(name, *field.text)))
    return {};
  std::istringstream text(*field.text);
  text.imbue(std::locale::classic());
  double number = 0;
  return text >> number && (text >> std::ws).eof() ? std::optional(Field(number)) : std::nullopt;
}

IVBANDIT_INLINE void RecordEncoder::check(const Fields& record) {
  require(length(record) <= limits::kFields, "a record has ", record.size(),
          " fields, and the limit is ", limits::kFields);
  const auto is_short = [](const std::string& text) { return length(text) <= limits::kText; };
  Index values = 0;
  for (const auto& [name, field] : record) {
    const Index listed = length(field.numbers) + length(field.tags);
    require(is_short(name) && (!field.text || is_short(*field.text)) &&
                std::all_of(field.tags.begin(), field.tags.end(), is_short),
            "a field's name or text is over the limit of ", limits::kText, " bytes");
    require(listed <= limits::kListed, "the field '", name, "' lists ", listed,
            " values, and the limit is ", limits::kListed);
    require(!field.number || std::isfinite(*field.number), "the field '", name, "' is infinite");
    require(Span<double>(field.numbers).vector().allFinite(), "the field '", name,
            "' lists a number that is missing or infinite");
    values += std::max<Index>(listed, 1);
  }
  require(values <= limits::kValues, "a record has ", values, " values, and the limit is ",
          limits::kValues);
}

IVBANDIT_INLINE void RecordEncoder::write_columns(const Fields& record, Writer& writer) const {
  Written& written = writer.written;
  for (auto slot = slots_.begin(); slot != slots_.end();) {
    const std::string& name = slot->first.first;
    const auto given = record.find(name);
    require(given != record.end(), "the record lacks the column '", name,
            "'; give it a missing value if it is not known");
    const Field field = respelt(name, given->second).value_or(given->second);
    require(!field.is_list, "the column '", name, "' takes one value, and got a list");
    if (slot->first.second.empty()) {
      const auto [column, usual] = slot->second;
      require(!field.text, "the column '", name, "' takes a number, and got text");
      writer.row[column] = field.number.value_or(std::isnan(usual) ? 0 : usual);
      written.teaches = written.teaches || (field.number && std::isnan(usual));
      written.unfamiliar += field.number ? 0 : 1;
    } else if (field.text || column_of(name, "")) {
      writer.add_category(name, field.text.value_or(""));
    } else {
      ++written.unfamiliar;
    }
    slot = slots_.lower_bound({name, ">"});  // The letter after "=".
  }
}

}  // namespace ivbandit::detail
