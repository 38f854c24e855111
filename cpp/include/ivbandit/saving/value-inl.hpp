#pragma once

#include "ivbandit/base/checks.hpp"
#include "ivbandit/saving/value.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void require_whole(bool consistent) {
  require(consistent, "the file is corrupted: its parts do not fit together");
}

IVBANDIT_INLINE std::pair<Index, Index> ByteReader::shape() {
  constexpr Index kLongestSide = 2'000'000'000;  // So that the product of two cannot overflow.
  const Index rows = word();
  const Index columns = word();
  require_whole(std::min(rows, columns) >= 0 && std::max(rows, columns) < kLongestSide);
  return {rows, columns};
}

IVBANDIT_INLINE std::string_view ByteReader::take(std::uint64_t size) {
  require_whole(size <= unread_.size());
  const std::string_view taken = unread_.substr(0, size);
  unread_.remove_prefix(size);
  return taken;
}

IVBANDIT_INLINE Value Value::moved(std::string_view wanted) {
  Value result;
  while (!wanted.empty()) {
    const std::string_view name = wanted.substr(0, wanted.find(' '));
    wanted.remove_prefix(std::min(name.size() + 1, wanted.size()));
    if (has(name)) result.set(name, take(name));
  }
  return result;
}

IVBANDIT_INLINE Value Value::take(std::string_view name) {
  Value taken = std::move((*this)[name]);
  items.erase(items.begin() + place_of(name));
  names.erase(names.begin() + place_of(name));
  return taken;
}

IVBANDIT_INLINE void Value::encode(std::string& out) const {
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

IVBANDIT_INLINE Value Value::decode(ByteReader& in, int depth) {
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

IVBANDIT_INLINE bool Value::encode_runs(std::string& out) const {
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

IVBANDIT_INLINE Value Value::decode_runs(ByteReader& in) {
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

}  // namespace ivbandit::detail
