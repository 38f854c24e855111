#pragma once

#include "ivbandit/data/level_rows.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE LevelRows::LevelRows(MatrixView table, const std::vector<Index>& levels)
    : rows_(levels.size()) {
  std::vector<Index> counts(table.rows());
  for (Index i = 0; i < table.rows(); ++i) {
    for (Index l = 0; l < length(levels); ++l) {
      if (table(i, levels[l]) == 0) continue;
      rows_[l].push_back(i);
      overlap_ = counts[i]++ > 0 || overlap_;
    }
  }
}

IVBANDIT_INLINE Vector LevelRows::sums(const Vector& values) const {
  Vector result = Vector::Zero(size());
  for (Index l = 0; l < size(); ++l) {
    for (const Index i : rows_[l]) result[l] += values[i];
  }
  return result;
}

IVBANDIT_INLINE Matrix LevelRows::absorb(MatrixOut table, const Vector& slopes,
                                         double ridge) const {
  constexpr int kMostSweeps = 50;
  constexpr double kSettled = 1e-8;  // The share of the squares that a last sweep may remove.
  const Vector squares = sums(slopes.cwiseAbs2()).array() + ridge;
  Matrix effects = zeros(size(), table.cols());
  for (Index j = 0; j < table.cols() && size() > 0; ++j) {
    auto column = table.col(j);
    for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
      double removed = 0;
      for (Index l = 0; l < size(); ++l) {
        double sum = -ridge * effects(l, j);
        for (const Index i : rows_[l]) sum += slopes[i] * column[i];
        const double change = squares[l] > 0 ? sum / squares[l] : 0;
        for (const Index i : rows_[l]) column[i] -= slopes[i] * change;
        effects(l, j) += change;
        removed += sum * change;
      }
      if (!overlap_ || removed <= kSettled * column.squaredNorm()) break;
    }
  }
  return effects;
}

}  // namespace ivbandit::detail
