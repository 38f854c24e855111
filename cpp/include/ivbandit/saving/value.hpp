// The values that a file is made of, and their bytes. docs/file-format.md has the encoding.
#pragma once

#include <array>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

// The checksum catches accidents. Checks like this keep a forged file from steering reads and
// writes.
void require_whole(bool consistent);

// Every number takes one little-endian word.
inline constexpr std::size_t kWordBytes = 8;

template <typename Number>
void put_word(Number number, std::string& out) {
  static_assert(sizeof(Number) == kWordBytes);
  std::uint64_t word = 0;
  std::memcpy(&word, &number, kWordBytes);
  std::array<char, kWordBytes> bytes{};
  for (std::size_t i = 0; i < kWordBytes; ++i) bytes[i] = static_cast<char>(word >> (8 * i));
  out.append(bytes.data(), kWordBytes);
}

inline void put_text(std::string_view text, std::string& out) {
  put_word(length(text), out);
  out += text;
}

class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : unread_(bytes) {}

  bool exhausted() const { return unread_.empty(); }

  template <typename Number = Index>
  Number word() {
    const std::string_view bytes = take(kWordBytes);
    std::uint64_t word = 0;
    for (std::size_t i = 0; i < kWordBytes; ++i)
      word |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
    Number number = 0;
    std::memcpy(&number, &word, kWordBytes);
    return number;
  }

  // A number of items, which cannot be more than the words that are left.
  Index count() { return bounded(word()); }

  template <typename Number>
  std::vector<Number> words(Index count) {
    std::vector<Number> numbers(bounded(count));
    for (Number& number : numbers) number = word<Number>();
    return numbers;
  }

  // The rows and the columns of a matrix.
  std::pair<Index, Index> shape();

  std::string_view text() { return take(word<std::uint64_t>()); }

 private:
  std::string_view take(std::uint64_t size);

  Index bounded(Index count) const {
    require_whole(count >= 0 && static_cast<std::size_t>(count) <= unread_.size() / kWordBytes);
    return count;
  }

  std::string_view unread_;
};

// Only the members that its kind names are in use.
struct Value {
  enum class Kind : std::uint8_t {
    kInteger,   // integers, of one.
    kReal,      // reals, of one.
    kText,      // text.
    kIntegers,  // integers.
    kReals,     // reals.
    kMatrix,    // integers, which are the shape, and reals, row by row.
    kList,      // items.
    kRecord,    // items, and their names.
  };

  Kind kind = Kind::kRecord;
  std::vector<Index> integers;
  std::vector<double> reals;
  std::string text;
  std::vector<Value> items;
  std::vector<std::string> names;

  Value() = default;
  explicit Value(Kind of) : kind(of) {}
  Value(Index number) : kind(Kind::kInteger), integers{number} {}
  Value(double number) : kind(Kind::kReal), reals{number} {}
  Value(std::string words) : kind(Kind::kText), text(std::move(words)) {}
  Value(std::vector<Index> numbers) : kind(Kind::kIntegers), integers(std::move(numbers)) {}
  Value(std::vector<double> numbers) : kind(Kind::kReals), reals(std::move(numbers)) {}
  Value(MatrixView table)
      : kind(Kind::kMatrix),
        integers{table.rows(), table.cols()},
        reals(table.values().begin(), table.values().end()) {}

  const Value& as(Kind expected) const {
    require_whole(kind == expected);
    return *this;
  }
  Index integer() const { return as(Kind::kInteger).integers[0]; }
  double real() const { return as(Kind::kReal).reals[0]; }
  MatrixView matrix() const { return {as(Kind::kMatrix).reals.data(), integers[0], integers[1]}; }

  // A record's fields.
  bool has(std::string_view name) const { return place_of(name) < length(names); }
  Value& operator[](std::string_view name) {
    require_whole(has(name));
    return items[place_of(name)];
  }
  Value& set(std::string_view name, Value value) {
    names.emplace_back(name);
    items.push_back(std::move(value));
    return *this;
  }
  // Removes the field.
  Value take(std::string_view name);
  // A record of these fields, which are named with spaces between, and removed. It need not have
  // them all.
  Value moved(std::string_view wanted);
  // Takes all fields of another record.
  Value& absorb(Value other) {
    for (Index i = 0; i < length(other.as(Kind::kRecord).names); ++i)
      set(other.names[i], std::move(other.items[i]));
    return *this;
  }
  void encode(std::string& out) const;
  static Value decode(ByteReader& in, int depth = 0);

 private:
  // One-hot columns and triangles are mostly zeros, so a file may give a matrix as runs: the number
  // of zeros to skip, and then the count and the values of the entries that follow them.
  static constexpr Index kMatrixOfRuns = 8;
  static constexpr Index kMostInRuns =
      67'108'864;  // So that a few bytes cannot ask for all memory.

  // It writes nothing, and returns false, unless runs are the shorter.
  bool encode_runs(std::string& out) const;
  static Value decode_runs(ByteReader& in);

  bool is_counted() const { return kind >= Kind::kIntegers && kind != Kind::kMatrix; }
  Index place_of(std::string_view name) const {
    return std::find(names.begin(), names.end(), name) - names.begin();
  }
};

}  // namespace ivbandit::detail
