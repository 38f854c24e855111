// The rows that set each level of some text columns, and what is left of a column without them.
#pragma once

#include <vector>

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

class LevelRows {
 public:
  LevelRows() = default;
  // `levels` are columns of the table, which are 0 where they are not set.
  LevelRows(MatrixView table, const std::vector<Index>& levels);

  Index size() const { return length(rows_); }
  const std::vector<Index>& operator[](Index level) const { return rows_[level]; }

  // The sum of the values of each level's rows.
  Vector sums(const Vector& values) const;

  void add_effects(const Vector& effects, Vector& scores) const {
    for (Index l = 0; l < size(); ++l) {
      for (const Index i : rows_[l]) scores[i] += effects[l];
    }
  }

  // Replaces each column of the table by its residuals from a ridge regression on the levels, in
  // which a set level has the value slopes[i] in row i. Returns the effects: (levels, columns).
  Matrix absorb(MatrixOut table, const Vector& slopes, double ridge) const;

 private:
  std::vector<std::vector<Index>> rows_;
  bool overlap_ = false;  // Whether a row sets more than one.
};

}  // namespace ivbandit::detail
