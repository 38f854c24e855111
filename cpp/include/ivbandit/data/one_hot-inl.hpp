#pragma once

#include <algorithm>
#include <utility>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/data/one_hot.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE OneHotEncoder::OneHotEncoder(std::vector<CodedColumn> columns, Index rows,
                                             bool drop_first)
    : columns_(std::move(columns)), rows_(rows), first_kept_(drop_first ? 1 : 0) {
  for (const CodedColumn& column : columns_) {
    require(column.values.size() == rows, "expected a column of ", rows, " rows, got ",
            column.values.size());
    require_between<Index>(column.categories, 0, std::numeric_limits<int>::max(),
                           "the number of categories");
    width_ += width_of(column);
  }
}

IVBANDIT_INLINE void OneHotEncoder::write(double* out) const {
  // A block of this many numbers stays in the first-level cache while each column is written.
  constexpr Index kBlockEntries = 2048;
  const Index block_rows = kBlockEntries / (width_ + 1) + 1;
  for (Index first = 0; first < rows_; first += block_rows) {
    const Index count = std::min(block_rows, rows_ - first);
    double* corner = out + first * width_;
    std::fill_n(corner, count * width_, 0.0);
    for (const CodedColumn& column : columns_) {
      write_column(column.values.segment(first, count), column.categories, corner);
      corner += width_of(column);
    }
  }
}

IVBANDIT_INLINE void OneHotEncoder::write_column(Span<double> values, Index categories,
                                                 double* corner) const {
  if (categories == 0) {
    for (Index i = 0; i < values.size(); ++i) corner[i * width_] = values[i];
    return;
  }
  for (Index i = 0; i < values.size(); ++i) {
    const double value = values[i];
    const bool in_range = value >= 0 && value < static_cast<double>(categories);
    const Index category = in_range ? static_cast<Index>(value) : 0;
    require(static_cast<double>(category) == value, value, " is not the number of one of ",
            categories, " categories");
    if (category >= first_kept_) corner[i * width_ + category - first_kept_] = 1;
  }
}

}  // namespace ivbandit::detail
