// The values that a file is made of, and their bytes. docs/file-format.md has the encoding.
#pragma once

#include <array>
#include <cmath>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ivbandit/base/checks.hpp"

namespace ivbandit::detail {

// The checksum catches accidents. Checks like this keep a forged file from steering reads and
// writes.
inline void require_whole(bool consistent) {
  require(consistent, "the file is corrupted: its parts do not fit together");
}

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
  std::pair<Index, Index> shape() {
    constexpr Index kLongestSide = 2'000'000'000;  // So that the product of two cannot overflow.
    const Index rows = word();
    const Index columns = word();
    require_whole(std::min(rows, columns) >= 0 && std::max(rows, columns) < kLongestSide);
    return {rows, columns};
  }

  std::string_view text() { return take(word<std::uint64_t>()); }

 private:
  std::string_view take(std::uint64_t size) {
    require_whole(size <= unread_.size());
    const std::string_view taken = unread_.substr(0, size);
    unread_.remove_prefix(size);
    return taken;
  }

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
  Value take(std::string_view name) {
    Value taken = std::move((*this)[name]);
    items.erase(items.begin() + place_of(name));
    names.erase(names.begin() + place_of(name));
    return taken;
  }

  void encode(std::string& out) const {
    if (kind == Kind::kMatrix && encode_runs(out)) return;
    put_word(static_cast<Index>(kind), out);
    if (kind == Kind::kText) return put_text(text, out);
    if (is_counted()) put_word(length(integers) + length(reals) + length(items), out);
    for (const Index number : integers) put_word(number, out);
    for (const double number : reals) put_word(number, out);
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (kind == Kind::kRecord) put_text(names[i], out);
      items[i].encode(out);
    }
  }

  static Value decode(ByteReader& in, int depth = 0) {
    constexpr int kDeepest = 32;  // Far more than any file has, and far less than the stack holds.
    const Index number = in.word();
    if (number == kMatrixOfRuns) return decode_runs(in);
    require_whole(number >= 0 && number <= static_cast<Index>(Kind::kRecord) && depth < kDeepest);
    Value value(static_cast<Kind>(number));
    const Index count = value.is_counted() ? in.count() : 1;
    switch (value.kind) {
      case Kind::kInteger:
      case Kind::kIntegers:
        value.integers = in.words<Index>(count);
        break;
      case Kind::kReal:
      case Kind::kReals:
        value.reals = in.words<double>(count);
        break;
      case Kind::kText:
        value.text = in.text();
        break;
      case Kind::kMatrix: {
        const auto [rows, columns] = in.shape();
        value.integers = {rows, columns};
        value.reals = in.words<double>(rows * columns);
        break;
      }
      default:
        for (Index i = 0; i < count; ++i) {
          if (value.kind == Kind::kRecord) value.names.emplace_back(in.text());
          value.items.push_back(decode(in, depth + 1));
        }
    }
    return value;
  }

 private:
  // One-hot columns and triangles are mostly zeros, so a file may give a matrix as runs: the number
  // of zeros to skip, and then the count and the values of the entries that follow them.
  static constexpr Index kMatrixOfRuns = 8;
  static constexpr Index kMostInRuns =
      67'108'864;  // So that a few bytes cannot ask for all memory.

  // It writes nothing, and returns false, unless runs are the shorter.
  bool encode_runs(std::string& out) const {
    const auto is_zero = [](double entry) { return entry == 0 && !std::signbit(entry); };
    if (length(reals) > kMostInRuns) return false;
    std::string runs;
    for (auto at = reals.begin(); at != reals.end();) {
      const auto first = std::find_if_not(at, reals.end(), is_zero);
      const auto last = std::find_if(first, reals.end(), is_zero);
      put_word(Index{first - at}, runs);
      put_word(Index{last - first}, runs);
      for (at = first; at != last; ++at) put_word(*at, runs);
    }
    if (runs.size() >= kWordBytes * reals.size()) return false;
    for (const Index number : {kMatrixOfRuns, integers[0], integers[1]}) put_word(number, out);
    out += runs;
    return true;
  }

  static Value decode_runs(ByteReader& in) {
    const auto [rows, columns] = in.shape();
    require_whole(rows * columns <= kMostInRuns);
    Value value(Kind::kMatrix);
    value.integers = {rows, columns};
    while (length(value.reals) < rows * columns) {
      const Index zeros = in.word();
      const std::vector<double> entries = in.words<double>(in.count());
      require_whole(zeros >= 0 && zeros <= rows * columns - length(value.reals) - length(entries));
      value.reals.resize(value.reals.size() + zeros);
      value.reals.insert(value.reals.end(), entries.begin(), entries.end());
    }
    return value;
  }

  bool is_counted() const { return kind >= Kind::kIntegers && kind != Kind::kMatrix; }
  Index place_of(std::string_view name) const {
    return std::find(names.begin(), names.end(), name) - names.begin();
  }
};

}  // namespace ivbandit::detail
