// Moves state to and from bytes. A class lists its fields once, in serialize(), for both
// directions. Every number takes eight little-endian bytes; docs/file-format.md has the rest.
#pragma once

#include <array>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/base/limits.hpp"

namespace ivbandit::detail {

class Archive {
 public:
  Archive() = default;  // For writing.
  explicit Archive(std::string_view bytes) : loading_(true), unread_(bytes) {}

  bool loading() const { return loading_; }
  bool exhausted() const { return unread_.empty(); }
  std::string& written() { return written_; }

  template <typename... Fields>
  void operator()(Fields&... fields) {
    (transfer(fields), ...);
  }

  // The checksum catches accidents. These checks keep a forged file from steering reads and writes.
  void check(bool consistent) const {
    require(!loading_ || consistent, "the file is corrupted: its parts do not fit together");
  }

  template <typename Table>
  void check_shape(const Table& table, Index rows, Index cols) const {
    check(table.rows() == rows && table.cols() == cols);
  }

  template <typename Indices>
  void check_below(const Indices& indices, Index end) const {
    for (const Index index : indices) check(index >= 0 && index < end);
  }

  // For counters and sizes, so that arithmetic on them cannot overflow.
  template <typename... Counts>
  void counts(Counts&... values) {
    (*this)(values...);
    check(((values >= 0 && values <= limits::kRounds) && ...));
  }

  template <typename Enum>
  void choice(Enum& value, Enum last) {
    auto number = static_cast<Index>(value);
    transfer(number);
    check(number >= 0 && number <= static_cast<Index>(last));
    value = static_cast<Enum>(number);
  }

 private:
  static constexpr std::size_t kWord = 8;
  static constexpr Index kLongestSide = 2'000'000'000;

  void transfer(std::uint64_t& word) {
    std::array<char, kWord> bytes{};
    if (!loading_) {
      for (std::size_t i = 0; i < kWord; ++i) bytes[i] = static_cast<char>(word >> (8 * i));
      written_.append(bytes.data(), kWord);
      return;
    }
    check(unread_.size() >= kWord);
    word = 0;
    for (std::size_t i = 0; i < kWord; ++i)
      word |= std::uint64_t{static_cast<unsigned char>(unread_[i])} << (8 * i);
    unread_.remove_prefix(kWord);
  }

  template <typename T>
  void transfer(T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      std::uint64_t word = value ? 1 : 0;
      transfer(word);
      value = word != 0;
    } else if constexpr (std::is_arithmetic_v<T>) {
      static_assert(sizeof(T) == kWord);
      std::uint64_t word = 0;
      std::memcpy(&word, &value, kWord);
      transfer(word);
      std::memcpy(&value, &word, kWord);
    } else {
      value.serialize(*this);
    }
  }

  // A number of items, which cannot be more than the bytes left would hold.
  Index transfer_size(Index size, std::size_t bytes_each) {
    counts(size);
    check(static_cast<std::size_t>(size) <= unread_.size() / bytes_each);
    return size;
  }

  void transfer(std::string& text) {
    const Index size = transfer_size(length(text), 1);
    if (loading_) {
      text = unread_.substr(0, size);
      unread_.remove_prefix(size);
    } else {
      written_ += text;
    }
  }

  template <typename T>
  void transfer(std::vector<T>& items) {
    const Index size = transfer_size(length(items), kWord);
    if (loading_) items.clear();
    for (Index i = 0; i < size; ++i) transfer(loading_ ? items.emplace_back() : items[i]);
  }

  template <typename T>
  void transfer(std::optional<T>& item) {
    bool present = item.has_value();
    transfer(present);
    if (loading_) item = present ? std::optional<T>(T()) : std::nullopt;
    if (item) transfer(*item);
  }

  template <int Cols, int Order>
  void transfer(Eigen::Matrix<double, Eigen::Dynamic, Cols, Order>& table) {
    Index rows = table.rows();
    Index cols = table.cols();
    counts(rows, cols);
    check(rows < kLongestSide && cols < kLongestSide && (Cols != 1 || cols == 1));
    check(static_cast<std::size_t>(rows * cols) <= unread_.size() / kWord);
    if (loading_) table.resize(rows, cols);
    for (Index i = 0; i < table.size(); ++i) transfer(table.data()[i]);
  }

  bool loading_ = false;
  std::string_view unread_;
  std::string written_;
};

}  // namespace ivbandit::detail
