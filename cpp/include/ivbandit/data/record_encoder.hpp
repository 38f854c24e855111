// Turns records into rows, while new fields and categories keep coming.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ivbandit/base/hash.hpp"
#include "ivbandit/data/fields.hpp"
#include "ivbandit/data/pairs.hpp"
#include "ivbandit/data/schema.hpp"

namespace ivbandit::detail {

// A category or a tag has a 0/1 column. A number has a column that says whether it is present, and
// one for its distance from the first value seen, so a row that lacks a field is 0 throughout it. A
// list of numbers has such a flag, and a column for each. Columns are handed out as they are
// needed. Whatever comes once they have run out is written as a pair of a key and a value, which
// tensor features read as they do a column. Names and categories may be personal, so it keeps only
// their digests.
//
// An encoder for a table reads just that table's columns, and puts a usual value for a missing
// number.
class RecordEncoder {
 public:
  RecordEncoder() = default;

  // With columns for more than these records show.
  static RecordEncoder like(Span<const Fields*> records);

  static RecordEncoder with_columns(Index width);

  // usual: (columns), or empty. Where there is none, the first value that is seen becomes it.
  static RecordEncoder of_table(const std::vector<Column>& columns, Span<double> usual = {});

  Index width() const { return width_; }
  bool is_of_table() const { return is_of_table_; }

  // For a table whose columns are all numbers, their names in order. Otherwise it is empty.
  std::vector<std::string> numeric_columns() const;

  // That of a category, if it has one.
  std::optional<Index> column_of(const std::string& name, const std::string& category) const;

  // What a record has beside its row.
  struct Written {
    std::vector<double> pairs;
    Index unfamiliar = 0;  // Values that were missing, or had no column.
    bool teaches = false;  // Whether learn would change anything.
  };
  // The row must be 0.
  Written write(const Fields& record, double* row) const;

  void learn(const Fields& record);

  static std::uint64_t hash_of(std::string_view text) {
    Hash hash;
    for (const char letter : text) hash.add(static_cast<unsigned char>(letter));
    return hash.value();
  }

 private:
  friend struct Stored<RecordEncoder>;
  class Writer;

  static constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();
  static constexpr Index kForNumbers = 16;  // Categories leave so many columns.
  static constexpr Index kMostLengths = 4096;

  // A field's name, and then "" for a number, "#" and the length for a list of them, or "=" and the
  // category. Only a table's are plain.
  using Key = std::pair<std::string, std::string>;
  struct Slot {
    Index column = 0;
    double origin = 0;
  };

  bool has_room(Index columns) const { return used_ + columns <= width_ - shared_; }

  static std::string digest_of(std::string_view text);
  static Key key_of(const std::string& name, const std::string& category) {
    return {digest_of(name), "=" + digest_of(category)};
  }
  static Index key_of_field(const std::string& name) { return key_from(hash_of(name)); }
  static Key key_of_list(const std::string& name, Index length) {
    return {digest_of(name), "#" + std::to_string(length)};
  }
  static std::string spelling_of(double number);

  // Clients differ in what they send as text. So "42.5" is a number, and so is "42" in a field of
  // numbers, and 7 is the category "7" in a field that has one. A sentinel is missing. It is empty
  // if the field is what it seems.
  std::optional<Field> respelt(const std::string& name, const Field& field) const;

  static void check(const Fields& record);

  void write_columns(const Fields& record, Writer& writer) const;
  void learn_field(const std::string& name, const Field& field);

  std::map<Key, Slot> slots_;
  // By the field's key, the length of each list of numbers in the first records, and 0 for a number
  // that has no column. A later list has no one length: workers that have not seen it could not
  // agree on that.
  std::map<Index, Index> lengths_;
  Index width_ = 0;
  Index used_ = 0;
  Index shared_ = 0;  // A file of version 2 has these last columns, which later categories share.
  bool is_of_table_ = false;
};

}  // namespace ivbandit::detail
