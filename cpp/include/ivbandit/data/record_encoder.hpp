// Turns records into rows of a fixed width, while new fields and categories keep coming.
#pragma once

#include <map>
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
  static RecordEncoder like(Span<Fields> records);
  static RecordEncoder with_room(Index width, Index shared);

  // usual: (columns), or empty. Where there is none, the first value that is seen becomes it.
  static RecordEncoder of_table(const std::vector<Column>& columns, Span<double> usual = {});

  Index width() const { return width_; }

  // For a table whose columns are all numbers, their names in order. Otherwise it is empty.
  std::vector<std::string> numeric_columns() const;

  // Writes a row, which must be 0. Returns how many values were new or missing. `teaches` is set if
  // learn would change anything.
  Index write(const Fields& record, double* row, bool& teaches) const;
  void learn(const Fields& record);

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

  static std::string digest_of(std::string_view text);

  static Key key_of(const std::string& name, const Field& field) {
    return {digest_of(name), field.text ? "=" + digest_of(*field.text) : ""};
  }

  static std::string spelling_of(double number);

  // Clients differ in what they send as text. So "42.5" is a number in a field of numbers, and 7 is
  // the category "7" in a field that has one.
  Field as_known(const std::string& name, const Field& field) const;
  static void check(const Fields& record);
  Index write_columns(const Fields& record, double* row, bool& teaches) const;

  std::map<Key, Slot> slots_;
  Index width_ = 0;
  Index shared_ = 0;
  Index used_ = 0;
};

}  // namespace ivbandit::detail
