// Input checks. Every one throws std::invalid_argument, which Python shows as ValueError.
#pragma once

#include <cmath>
#include <sstream>
#include <stdexcept>
#include <string>

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

template <typename... Parts>
std::string message(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <typename... Parts>
[[noreturn]] EIGEN_DONT_INLINE void fail(const Parts&... parts) {
  throw std::invalid_argument(message(parts...));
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

[[noreturn]] inline void fail_on_entry(MatrixView table, Index i, const char* name,
                                       double largest) {
  const double value = table.values()[i];
  const std::string place =
      table.rows() == 1 || table.cols() == 1
          ? message(" at position ", i)
          : message(" at row ", i / table.cols(), ", column ", i % table.cols());
  require(!std::isnan(value), name, " has a NaN", place, "; every value must be finite");
  require(!std::isinf(value), name, " has an infinity", place, "; every value must be finite");
  fail(name, " has ", value, place, "; sizes above ", largest, " overflow, so rescale it");
}

inline void require_finite(MatrixView table, const char* name, double largest = kLargestValue) {
  constexpr Index kFewValues = 8;  // They would not fill the vector registers.
  const Span<double> values = table.values();
  // The sum bounds each size, keeps a NaN, and is several times quicker than a test of each.
  if (values.size() > kFewValues && values.vector().cwiseAbs().sum() <= largest) return;
  for (Index i = 0; i < values.size(); ++i) {
    if (!(std::abs(values[i]) <= largest)) fail_on_entry(table, i, name, largest);
  }
}

}  // namespace ivbandit::detail
