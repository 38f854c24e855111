#pragma once

#include <sstream>

#include "ivbandit/base/checks.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE std::string joined(std::initializer_list<MessagePart> parts) {
  std::ostringstream text;
  for (const MessagePart& part : parts) part.print(text);
  return text.str();
}

IVBANDIT_INLINE void fail_with(std::initializer_list<MessagePart> parts) {
  throw std::invalid_argument(joined(parts));
}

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

IVBANDIT_INLINE void require_finite(MatrixView table, const char* name, double largest) {
  constexpr Index kFewValues = 8;  // They would not fill the vector registers.
  const Span<double> values = table.values();
  // The sum bounds each size, keeps a NaN, and is several times quicker than a test of each.
  if (values.size() > kFewValues && values.vector().cwiseAbs().sum() <= largest) return;
  for (Index i = 0; i < values.size(); ++i) {
    if (!(std::abs(values[i]) <= largest)) fail_on_entry(table, i, name, largest);
  }
}

}  // namespace ivbandit::detail
