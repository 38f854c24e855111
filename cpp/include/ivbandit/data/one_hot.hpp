// One-hot coding, which turns the columns of a table into the numbers that a model reads.
#pragma once

#include <vector>

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

// A column of a table. If it has categories, each value is the number of one, counted from 0.
struct CodedColumn {
  Span<double> values;
  Index categories = 0;
};

// Sets columns side by side. One of numbers is copied, and one of K categories becomes K indicator
// columns. With `drop_first` it becomes K - 1, so that they are not collinear with an intercept.
class OneHotEncoder {
 public:
  OneHotEncoder(std::vector<CodedColumn> columns, Index rows, bool drop_first = false);

  Index width() const { return width_; }

  // out: (rows, width()), row-major.
  void write(double* out) const;

 private:
  Index width_of(const CodedColumn& column) const {
    return column.categories == 0 ? 1 : column.categories - first_kept_;
  }

  void write_column(Span<double> values, Index categories, double* corner) const;

  std::vector<CodedColumn> columns_;
  Index rows_;
  Index first_kept_;
  Index width_ = 0;
};

}  // namespace ivbandit::detail
