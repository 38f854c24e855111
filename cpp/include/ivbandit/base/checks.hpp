// Input checks. Every one throws std::invalid_argument, which Python shows as ValueError.
#pragma once

#include <cmath>
#include <initializer_list>
#include <ostream>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

// Borrows anything that a stream can print. Its type is erased, so that each of the hundreds of
// messages does not compile a function of its own.
class MessagePart {
 public:
  MessagePart(const char* text)
      : value_(text), print_([](std::ostream& out, const void* value) {
          out << static_cast<const char*>(value);
        }) {}
  template <typename T, typename = std::enable_if_t<!std::is_array_v<T> && !std::is_pointer_v<T>>>
  MessagePart(const T& item)
      : value_(&item),
        print_([](std::ostream& out, const void* value) { out << *static_cast<const T*>(value); }) {
  }

  void print(std::ostream& out) const { print_(out, value_); }

 private:
  const void* value_;
  void (*print_)(std::ostream&, const void*);
};

std::string joined(std::initializer_list<MessagePart> parts);
[[noreturn]] void fail_with(std::initializer_list<MessagePart> parts);

template <typename... Parts>
std::string message(const Parts&... parts) {
  return joined({parts...});
}

template <typename... Parts>
[[noreturn]] EIGEN_DONT_INLINE void fail(const Parts&... parts) {
  fail_with({parts...});
}

template <typename... Parts>
EIGEN_ALWAYS_INLINE void require(bool condition, const Parts&... parts) {
  if (!condition) fail(parts...);
}

inline void require_positive(double value, const char* name) {
  require(std::isfinite(value) && value > 0, name, " must be positive and finite, got ", value);
}

inline void require_non_negative(double value, const char* name) {
  require(std::isfinite(value) && value >= 0, name, " must be finite and at least 0, got ", value);
}

template <typename Number>
void require_between(Number value, Number low, Number high, const char* name) {
  require(value >= low && value <= high, name, " must be between ", low, " and ", high, ", got ",
          value);
}

// Sums of squares of numbers up to this size cannot overflow.
inline constexpr double kLargestValue = 1e100;

void require_finite(MatrixView table, const char* name, double largest = kLargestValue);

}  // namespace ivbandit::detail
