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
  static RobustColumn spanning(Index index, double from, double to, bool logarithmic) {
    constexpr double kReach = 5;  // In half widths from the middle.
    RobustColumn column;
    column.index = index;
    column.logarithmic = logarithmic;
    const double half = (column.read(to) - column.read(from)) / 2;
    column.centre = column.read(from) + half;
    column.per_scale = std::sqrt(3.0) / half;
    column.low = column.centre - kReach * half;
    column.high = column.centre + kReach * half;
    column.knots = {column.low, column.high};
    column.ranks = {-kReach, kReach};
    return column;
  }

  // `sorted` is a sample of the column, with two different values or more.
  static RobustColumn of(Index index, const std::vector<double>& sorted) {
    constexpr Index kKnots = 32;         // Ranks between them are interpolated.
    constexpr Index kRowsATail = 50;     // The bulk leaves out one row in this many at each end,
    constexpr Index kRowsToTrim = 12;    // and at least one once there are this many.
    constexpr double kScalesInBulk = 4;  // A column that is seldom set must not outweigh the rest.
    const Index n = length(sorted);
    Index tail = n < kRowsToTrim ? 0 : 1 + n / kRowsATail;
    while (sorted[tail] == sorted[n - 1 - tail]) tail /= 2;
    const double bulk = sorted[n - 1 - tail] - sorted[tail];

    RobustColumn column;
    column.index = index;
    column.low = sorted[tail] - bulk;
    column.high = sorted[n - 1 - tail] + bulk;
    const Eigen::ArrayXd sizes =
        (Span<double>(sorted).vector().array().max(column.low).min(column.high) - sorted[tail]) /
        bulk;
    column.centre = sorted[tail] + bulk * sizes.mean();
    const double deviation = std::sqrt((sizes - sizes.mean()).square().mean());
    column.per_scale = 1 / (bulk * std::max(deviation, 1 / kScalesInBulk));
    for (Index k = 0; k <= kKnots; ++k) {
      const double value = sorted[k * (n - 1) / kKnots];
      if (k > 0 && value == column.knots.back()) continue;
      const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), value);
      const auto twice_middle = (first - sorted.begin()) + (last - sorted.begin());
      column.knots.push_back(value);
      column.ranks.push_back(static_cast<double>(twice_middle) / static_cast<double>(n) - 1);
    }
    return column;
  }

  double read(double value) const {
    return logarithmic ? std::log(std::max(value, std::numeric_limits<double>::min())) : value;
  }
  // These take a value that has been read.
  bool covers(double value) const { return value >= low && value <= high; }
  double size(double value) const {
    return (std::min(std::max(value, low), high) - centre) * per_scale;
  }

  double rank(double value) const {
    // There is no branch on the value, since the processor could not predict one.
    value = std::min(std::max(value, knots.front()), knots.back());
    Index below = 0;
    for (Index k = 1; k + 1 < length(knots); ++k) below += knots[k] <= value ? 1 : 0;
    const double share = (value - knots[below]) / (knots[below + 1] - knots[below]);
    return ranks[below] + share * (ranks[below + 1] - ranks[below]);
  }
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
  Index most_strays(MatrixView X) const {
    Index most = 0;
    const auto count = [&](Index column, const auto& is_stray) {
      Index strays = 0;
      for (Index i = 0; i < X.rows(); ++i) strays += is_stray(X(i, column)) ? 1 : 0;
      most = std::max(most, strays);
    };
    for (const RobustColumn& column : dense)
      count(column.index, [&](double value) { return !column.covers(column.read(value)); });
    for (Index k = 0; k < length(constants); ++k)
      count(constants[k], [&](double value) { return differ(value, constant_values[k]); });
    for (const Index column : levels) {
      double other = 0;
      count(column, [&](double value) {
        other = other == 0 ? value : other;
        return value != 0 && value != other;
      });
    }
    return most;
  }

  // Whether a column that was constant has another value in X.
  bool wake_in(MatrixView X) const {
    for (Index k = 0; k < length(constants); ++k) {
      for (Index i = 0; i < X.rows(); ++i) {
        if (differ(X(i, constants[k]), constant_values[k])) return true;
      }
    }
    return false;
  }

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

  static RobustColumns without_levels(MatrixView sample) {
    return of(sample, [](Index /*column*/, double /*share*/) { return false; });
  }

 private:
  static constexpr double kTiny = 1e-140;  // The scale of smaller values would overflow.

  static bool differ(double a, double b) {
    constexpr double kRounding = 1e-13;
    return std::abs(a - b) > std::max(kRounding * std::abs(b), kTiny);
  }
};

}  // namespace ivbandit::detail
