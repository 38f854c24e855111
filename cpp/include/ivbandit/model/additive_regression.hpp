// Several targets regressed on many columns, of which a few may act through curves or in pairs:
//
//   target = a line in every column + curves in some + products of some pairs + noise
//
// Curves and pairs join by stages, if the residuals show them. Each curve learns how rough it is.
#pragma once

#include <vector>

#include "ivbandit/base/execution.hpp"
#include "ivbandit/kernels/robust_columns.hpp"

namespace ivbandit::detail {

class AdditiveRegression {
 public:
  AdditiveRegression() = default;

  // W: (n, d).  targets: (n, any).  weights: (n).
  AdditiveRegression(MatrixView W, Matrix targets, const Vector& weights,
                     const Execution& execution);

  bool is_linear() const { return curved_.empty() && pairs_.empty(); }
  Index targets() const { return coefficients_.cols(); }

  // What the curves and the products add to each target: (n, targets).
  Matrix nonlinear_part(MatrixView W) const;
  // The errors of that for the first target are  loadings N(0, I).
  Matrix loadings(MatrixView W) const;

 private:
  friend struct Stored<AdditiveRegression>;

  static constexpr Index kSampleRows = 2048;
  // A curve is a parabola and cosines. The slow ones have one variance, and the quick ones, which a
  // step or a kink needs, another.
  static constexpr Index kSlow = 7;
  static constexpr Index kTerms = 24;
  // These bound the cost.
  static constexpr Index kMostCurves = 24;
  static constexpr Index kMostPairs = 32;
  static constexpr Index kMostPaired = 128;

  Index size() const { return kTerms * length(curved_) + length(pairs_) / 2; }

  Matrix sizes_of(MatrixView W) const;
  void write_curve(MatrixView W, Index j, MatrixOut out) const;
  Matrix features(MatrixView W) const;

  // Returns the new residuals. The old ones give each target its unit.
  Matrix fit(const Matrix& F, const Matrix& targets, const Matrix& residuals, double rows,
             const Execution& execution);

  // The least p-value, over the targets, of a score test that these columns explain nothing.
  static double p_value(Matrix columns, const Vector& roots, const Matrix& residuals);

  // Returns whether any curve or pair has joined.
  bool admit(MatrixView W, const Matrix& sizes, const Vector& roots, const Matrix& residuals);

  std::vector<RobustColumn> columns_;
  std::vector<Index> curved_;  // Places among those.
  std::vector<Index> pairs_;   // Likewise, two by two.
  Vector centre_;
  Matrix coefficients_, root_;
};

}  // namespace ivbandit::detail
