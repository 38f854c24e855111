// The rows that set each level of some text columns, and what is left of a column without them.
#pragma once

#include <vector>

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

class LevelRows {
 public:
  LevelRows() = default;
  // `levels` are columns of the table, which are 0 where they are not set.
  LevelRows(MatrixView table, const std::vector<Index>& levels) : rows_(levels.size()) {
    std::vector<Index> counts(table.rows());
    for (Index i = 0; i < table.rows(); ++i) {
      for (Index l = 0; l < length(levels); ++l) {
        if (table(i, levels[l]) == 0) continue;
        rows_[l].push_back(i);
        overlap_ = counts[i]++ > 0 || overlap_;
      }
    }
  }

  Index size() const { return length(rows_); }
  const std::vector<Index>& operator[](Index level) const { return rows_[level]; }

  // The sum of the values of each level's rows.
  Vector sums(const Vector& values) const {
    Vector result = Vector::Zero(size());
    for (Index l = 0; l < size(); ++l) {
      for (const Index i : rows_[l]) result[l] += values[i];
    }
    return result;
  }

  void add_effects(const Vector& effects, Vector& scores) const {
    for (Index l = 0; l < size(); ++l) {
      for (const Index i : rows_[l]) scores[i] += effects[l];
    }
  }

  // Replaces each column of the table by its residuals from a ridge regression on the levels, in
  // which a set level has the value slopes[i] in row i. Returns the effects: (levels, columns).
  Matrix absorb(MatrixOut table, const Vector& slopes, double ridge) const {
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

 private:
  std::vector<std::vector<Index>> rows_;
  bool overlap_ = false;  // Whether a row sets more than one.
};

}  // namespace ivbandit::detail
