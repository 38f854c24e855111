#pragma once

#include "ivbandit/kernels/feature_tuning.hpp"
#include "ivbandit/kernels/robust_columns.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE RobustColumn RobustColumn::spanning(Index index, double from, double to,
                                                    bool logarithmic) {
  RobustColumn column;
  column.index = index;
  column.logarithmic = logarithmic;
  const double half = (column.read(to) - column.read(from)) / 2;
  column.centre = column.read(from) + half;
  column.per_scale = std::sqrt(3.0) / half;
  column.low = column.centre - kFeatureTuning.column_reach * half;
  column.high = column.centre + kFeatureTuning.column_reach * half;
  column.knots = {column.low, column.high};
  column.ranks = {-kFeatureTuning.column_reach, kFeatureTuning.column_reach};
  return column;
}

IVBANDIT_INLINE RobustColumn RobustColumn::of(Index index, const std::vector<double>& sorted) {
  const Index n = length(sorted);
  Index tail = n < kFeatureTuning.rows_to_trim ? 0 : 1 + n / kFeatureTuning.rows_a_tail;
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
  column.per_scale = 1 / (bulk * std::max(deviation, 1 / kFeatureTuning.scales_in_bulk));
  for (Index k = 0; k <= kFeatureTuning.knots; ++k) {
    const double value = sorted[k * (n - 1) / kFeatureTuning.knots];
    if (k > 0 && value == column.knots.back()) continue;
    const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), value);
    const auto twice_middle = (first - sorted.begin()) + (last - sorted.begin());
    column.knots.push_back(value);
    column.ranks.push_back(static_cast<double>(twice_middle) / static_cast<double>(n) - 1);
  }
  return column;
}

IVBANDIT_INLINE double RobustColumn::rank(double value) const {
  // There is no branch on the value, since the processor could not predict one.
  value = std::min(std::max(value, knots.front()), knots.back());
  Index below = 0;
  for (Index k = 1; k + 1 < length(knots); ++k) below += knots[k] <= value ? 1 : 0;
  const double share = (value - knots[below]) / (knots[below + 1] - knots[below]);
  return ranks[below] + share * (ranks[below + 1] - ranks[below]);
}

IVBANDIT_INLINE Index RobustColumns::most_strays(MatrixView X) const {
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

IVBANDIT_INLINE bool RobustColumns::wake_in(MatrixView X) const {
  for (Index k = 0; k < length(constants); ++k) {
    for (Index i = 0; i < X.rows(); ++i) {
      if (differ(X(i, constants[k]), constant_values[k])) return true;
    }
  }
  return false;
}

IVBANDIT_INLINE RobustColumns RobustColumns::without_levels(MatrixView sample) {
  return of(sample, [](Index /*column*/, double /*share*/) { return false; });
}

}  // namespace ivbandit::detail
