// Raw columns as a model should read them, whatever their units, skew and wild values.
#pragma once

#include <algorithm>
#include <vector>

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

// One column that varies. It is read in two ways: by its size, which keeps a straight line
// straight, and by its rank, which no skew can squeeze.
struct RobustColumn {
  Index index = 0;
  double low = 0;  // A value beyond these counts as one at the nearer.
  double high = 0;
  double centre = 0;
  double per_scale = 1;
  std::vector<double> knots;  // Rising values of the column,
  std::vector<double> ranks;  // and their ranks, from -1 to 1.
  bool logarithmic = false;   // If so, all of the above are of the values' logarithms.

  // For values that may be anywhere in a range, whatever they have been so far. Ranks are even over
  // it, and go on beyond it.
  static RobustColumn spanning(Index index, double from, double to, bool logarithmic);

  // `sorted` is a sample of the column, with two different values or more.
  static RobustColumn of(Index index, const std::vector<double>& sorted);

  double read(double value) const {
    return logarithmic ? std::log(std::max(value, std::numeric_limits<double>::min())) : value;
  }
  // These take a value that has been read.
  bool covers(double value) const { return value >= low && value <= high; }
  double size(double value) const {
    return (std::min(std::max(value, low), high) - centre) * per_scale;
  }

  double rank(double value) const;
};

// The columns of a table, sorted by what a model can do with them.
struct RobustColumns {
  std::vector<RobustColumn> dense;
  // Columns of 0 and one other value that are seldom set, such as the levels of a text column.
  // Each gets an effect of its own, which costs no more than reading it.
  std::vector<Index> levels;
  std::vector<Index> constants;
  std::vector<double> constant_values;

  // The most rows of X that have, in one column, a value that the sample gave no hint of.
  Index most_strays(MatrixView X) const;

  // Whether a column that was constant has another value in X.
  bool wake_in(MatrixView X) const;

  // Reads the columns of a sample. is_level(column, the share of rows that set it) is asked of
  // those that could be levels.
  template <typename IsLevel>
  static RobustColumns of(MatrixView sample, const IsLevel& is_level) {
    RobustColumns result;
    std::vector<double> values(sample.rows());
    for (Index j = 0; j < sample.cols() && !values.empty(); ++j) {
      Index set = 0;
      double other = 0;
      bool two_valued = true;
      for (Index i = 0; i < sample.rows(); ++i) {
        const double value = values[i] = sample(i, j);
        if (value == 0) continue;
        two_valued = two_valued && (set++ == 0 || value == other);
        other = value;
      }
      if (two_valued &&
          is_level(j, static_cast<double>(set) / static_cast<double>(sample.rows()))) {
        result.levels.push_back(j);
        continue;
      }
      for (double& value : values) value = std::abs(value) < kTiny ? 0 : value;
      const auto zeros =
          std::partition(values.begin(), values.end(), [](double x) { return x < 0; });
      std::sort(values.begin(), zeros);  // Many columns are mostly 0, and those need no sorting.
      std::sort(std::partition(zeros, values.end(), [](double x) { return x == 0; }), values.end());
      if (differ(values.front(), values.back())) {
        result.dense.push_back(RobustColumn::of(j, values));
      } else {
        result.constants.push_back(j);
        result.constant_values.push_back(values.front());
      }
    }
    return result;
  }

  static RobustColumns without_levels(MatrixView sample);

 private:
  static constexpr double kTiny = 1e-140;  // The scale of smaller values would overflow.

  static bool differ(double a, double b) {
    constexpr double kRounding = 1e-13;
    return std::abs(a - b) > std::max(kRounding * std::abs(b), kTiny);
  }
};

}  // namespace ivbandit::detail
