// Raw columns as a model should read them, whatever their units, skew and wild values.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "ivbandit/data/pairs.hpp"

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
// Its rows may end in pairs, and then a key stands for a column. Each list is in rising order.
struct RobustColumns {
  Index fixed = -1;  // The columns before the pairs. It is negative if there has been no sample.

  std::vector<RobustColumn> dense;
  // Columns of 0 and one other value that are seldom set, such as the levels of a text column.
  // Each gets an effect of its own, which costs no more than reading it. So does any pair with the
  // value 1 whose key is in no list.
  std::vector<Index> levels;
  std::vector<Index> constants;
  std::vector<double> constant_values;

  double cell(Span<double> row, Index column) const { return cell_of(row, fixed, column); }

  // Appends the levels that a row sets.
  void find_levels(Span<double> fixed_cells, Pairs pairs, std::vector<Index>& found) const;
  bool lists(Index column) const;

  // The most rows of X that have, in one column, a value that the sample gave no hint of.
  Index most_strays(MatrixView X) const;
  // The same, of the columns that it does not take for numbers.
  Index most_unread(MatrixView X) const;

  // Whether a column that was constant has another value in X.
  bool wake_in(MatrixView X) const;

  // It is asked of the columns that could be levels, with the share of the rows that set each.
  using IsLevel = std::function<bool(Index column, double share)>;
  static RobustColumns of(MatrixView sample, Index fixed, const IsLevel& is_level);

  static RobustColumns without_levels(MatrixView sample);

 private:
  // It sorts the values.
  void add(Index column, std::vector<double>& values, const IsLevel& is_level);

  static constexpr double kTiny = 1e-140;  // The scale of smaller values would overflow.

  static bool differ(double a, double b) {
    constexpr double kRounding = 1e-13;
    return std::abs(a - b) > std::max(kRounding * std::abs(b), kTiny);
  }
};

}  // namespace ivbandit::detail
