#pragma once

#include <map>

#include "ivbandit/base/limits.hpp"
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

IVBANDIT_INLINE void RobustColumns::find_levels(Span<double> fixed_cells, Pairs pairs,
                                                std::vector<Index>& found) const {
  for (const Index column : levels) {
    if (fixed_cells[column] != 0) found.push_back(column);
  }
  for (Index k = 0; k < pairs.size(); ++k) {
    if (pairs.value(k) == 1 && !lists(pairs.key(k))) found.push_back(pairs.key(k));
  }
}

IVBANDIT_INLINE bool RobustColumns::lists(Index column) const {
  const auto found = std::partition_point(
      dense.begin(), dense.end(), [&](const RobustColumn& each) { return each.index < column; });
  return (found != dense.end() && found->index == column) ||
         std::binary_search(constants.begin(), constants.end(), column);
}

template <typename IsStray>
Index strays_in(const RobustColumns& columns, MatrixView X, Index column, const IsStray& is_stray) {
  Index strays = 0;
  for (Index i = 0; i < X.rows(); ++i) strays += is_stray(columns.cell(X.row(i), column)) ? 1 : 0;
  return strays;
}

IVBANDIT_INLINE Index RobustColumns::most_strays(MatrixView X) const {
  Index most = most_unread(X);
  for (const RobustColumn& column : dense)
    most = std::max(most, strays_in(*this, X, column.index, [&](double value) {
                      return !column.covers(column.read(value));
                    }));
  return most;
}

IVBANDIT_INLINE Index RobustColumns::most_unread(MatrixView X) const {
  Index most = 0;
  for (Index k = 0; k < length(constants); ++k)
    most = std::max(most, strays_in(*this, X, constants[k], [&](double value) {
                      return differ(value, constant_values[k]);
                    }));
  for (const Index column : levels) {
    double other = 0;
    most = std::max(most, strays_in(*this, X, column, [&](double value) {
                      other = other == 0 ? value : other;
                      return value != 0 && value != other;
                    }));
  }
  std::map<Index, Index> unknown;
  for (Index i = 0; i < X.rows() && fixed >= 0; ++i) {
    const Pairs pairs = Pairs::after(X.row(i), fixed);
    for (Index k = 0; k < pairs.size(); ++k) {
      if (pairs.value(k) != 1 && !lists(pairs.key(k)))
        most = std::max(most, ++unknown[pairs.key(k)]);
    }
  }
  return most;
}

IVBANDIT_INLINE bool RobustColumns::wake_in(MatrixView X) const {
  for (Index k = 0; k < length(constants); ++k) {
    for (Index i = 0; i < X.rows(); ++i) {
      if (differ(cell(X.row(i), constants[k]), constant_values[k])) return true;
    }
  }
  return false;
}

IVBANDIT_INLINE RobustColumns RobustColumns::of(MatrixView sample, Index fixed,
                                                const IsLevel& is_level) {
  RobustColumns result;
  result.fixed = fixed;
  const Index n = sample.rows();
  std::vector<double> values(n);
  for (Index j = 0; j < fixed && n > 0; ++j) {
    for (Index i = 0; i < n; ++i) values[i] = sample(i, j);
    result.add(j, values, is_level);
  }
  std::map<Index, std::vector<double>> keyed;
  for (Index i = 0; i < n; ++i) {
    const Pairs pairs = Pairs::after(sample.row(i), fixed);
    for (Index k = 0; k < pairs.size(); ++k) keyed[pairs.key(k)].push_back(pairs.value(k));
  }
  // The commonest keys become columns.
  std::vector<std::pair<Index, Index>> by_count;
  for (const auto& [key, found] : keyed) {
    const bool is_flag = std::all_of(found.begin(), found.end(), [](double x) { return x == 1; });
    if (!is_flag || !is_level(key, static_cast<double>(found.size()) / static_cast<double>(n)))
      by_count.emplace_back(-length(found), key);
  }
  std::sort(by_count.begin(), by_count.end());
  while (length(by_count) > limits::kValues ||
         (length(by_count) > kFeatureTuning.most_rare_keys &&
          -by_count.back().first * kFeatureTuning.rows_a_tail < n))
    by_count.pop_back();
  std::sort(by_count.begin(), by_count.end(),
            [](const auto& a, const auto& b) { return a.second < b.second; });
  for (const auto& [count, key] : by_count) {
    values = keyed[key];
    values.resize(n);
    result.add(key, values, {});
  }
  return result;
}

IVBANDIT_INLINE void RobustColumns::add(Index column, std::vector<double>& values,
                                        const IsLevel& is_level) {
  Index set = 0;
  double other = 0;
  bool two_valued = true;
  for (const double value : values) {
    if (value == 0) continue;
    two_valued = two_valued && (set++ == 0 || value == other);
    other = value;
  }
  if (two_valued && is_level &&
      is_level(column, static_cast<double>(set) / static_cast<double>(values.size())))
    return levels.push_back(column);
  for (double& value : values) value = std::abs(value) < kTiny ? 0 : value;
  const auto zeros = std::partition(values.begin(), values.end(), [](double x) { return x < 0; });
  std::sort(values.begin(), zeros);  // Many columns are mostly 0, and those need no sorting.
  std::sort(std::partition(zeros, values.end(), [](double x) { return x == 0; }), values.end());
  if (differ(values.front(), values.back()))
    return dense.push_back(RobustColumn::of(column, values));
  constants.push_back(column);
  constant_values.push_back(values.front());
}

IVBANDIT_INLINE RobustColumns RobustColumns::without_levels(MatrixView sample) {
  return of(sample, sample.cols(), [](Index /*column*/, double /*share*/) { return false; });
}

}  // namespace ivbandit::detail
