// Two-stage least squares, and plain least squares beside it, from the moments of the rows.
#pragma once

#include <utility>
#include <vector>

#include "ivbandit/evidence/moments.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/linalg/ridge.hpp"

namespace ivbandit::detail {

// A row is [controls, instruments, treatments, outcome]. An intercept is always fitted.
struct LinearShape {
  Index controls = 0;
  Index instruments = 0;
  Index treatments = 0;
  Index absorbed = 0;  // The degrees of freedom of effects that were taken out beforehand.

  Index columns() const { return controls + instruments + treatments + 1; }
};

// With the controls taken out of everything, q are the instruments made orthonormal, V = [X y],
// Pi = q' V the reduced form, and r = V - q Pi its residuals. Rows are times the roots of their
// weights.
class TwoStage {
 public:
  // A block of rows in those terms. w is the constant and the controls, orthonormal too.
  struct Block {
    Matrix w, q, V;
  };

  TwoStage(const LinearShape& shape, const Moments& moments, Index count)
      : p(shape.treatments),
        rows(static_cast<double>(count)),
        mean(moments.mean()),
        weight_(moments.weight()) {
    const Matrix S = moments.symmetric_scatter();
    const Index k = shape.controls;
    const PivotedCholesky controls(S.topLeftCorner(k, k), {k, kCollinearShare});
    const Matrix identity = Matrix::Identity(S.rows(), S.rows());
    Matrix without_controls = identity.rightCols(S.cols() - k);
    without_controls.topRows(k) = -controls.solve(S.topRightCorner(k, S.cols() - k));
    const auto scatter_of = [&](const Matrix& map) { return inner_products(map, product(S, map)); };
    to_w_ = controls.whiten(identity.leftCols(k))
                .leftCols(controls.rank() <= kMostLeveraged ? controls.rank() : 0);
    name_weak_controls(controls, S, k);

    // Once each column has norm 1, one that the controls explain shows as rounding error.
    const Vector norms = S.diagonal().tail(S.cols() - k).cwiseSqrt();
    const Vector inverse_norms = (norms.array() > 0).select(norms.cwiseInverse(), 0);
    const Matrix z = without_controls.leftCols(shape.instruments) *
                     inverse_norms.head(shape.instruments).asDiagonal();
    to_q_ = PivotedCholesky(scatter_of(z), {shape.instruments, 0, kCollinearShare}).whiten(z);
    to_v_ = without_controls.rightCols(p + 1);
    m = to_q_.cols();
    spare = rows - static_cast<double>(1 + controls.rank() + shape.absorbed);
    require(spare > static_cast<double>(std::max(m, 2 * p)), "there are too few complete rows, ",
            count, ", for this many columns");
    reduced = inner_products(to_q_, product(S, to_v_));
    squares = scatter_of(to_v_);
    residual_squares = squares - squares_of(reduced);
    outcome_varies = squares(p, p) > kCollinearShare * S(S.rows() - 1, S.rows() - 1);
    solve(inverse_norms.segment(shape.instruments, p));
  }

  Block operator()(MatrixView values, Span<double> weights) const {
    Matrix centred = values.matrix().rowwise() - mean.transpose();
    Vector roots = Vector::Ones(values.rows());
    if (!weights.empty()) {
      roots = weights.vector().cwiseSqrt();
      centred = roots.asDiagonal() * centred;
    }
    return {side_by_side(roots / std::sqrt(weight_), product(centred, to_w_)),
            product(centred, to_q_), product(centred, to_v_)};
  }

  // Those that w has. The others, like absorbed effects, count as spread evenly over the rows.
  Index leveraged_controls() const { return 1 + to_w_.cols(); }
  double even_leverage() const {
    return (rows - spare - static_cast<double>(leveraged_controls())) / rows;
  }

  // Whether the instruments leave only rounding of treatment j.
  bool is_own_instrument(Index j) const {
    // It is looser than kCollinearShare, as the residual is a difference of sums that were solved.
    constexpr double kPerfectFitShare = 1e-10;
    return residual_squares(j, j) < kPerfectFitShare * squares(j, j);
  }

  Index p;      // Treatments.
  Index m = 0;  // Instruments that are not collinear.
  double rows;
  double spare = 0;  // The rows, less the intercept, the controls and the absorbed effects.
  Vector mean;
  Matrix reduced;           // Pi
  Matrix squares;           // V' V
  Matrix residual_squares;  // r' r
  bool outcome_varies = true;
  std::vector<Index> dropped_controls, shaky_controls;
  // The treatments whose effect the instruments do not identify. The rest needs there to be none.
  std::vector<Index> unidentified;
  Matrix iv_weights;   // Takes q' y to the two-stage estimate.
  Matrix ols_weights;  // Takes X' y to the naive estimate.
  Matrix contrasts;    // V times these are the residuals of the two.

 private:
  // A control or an instrument is collinear when the others explain all but this share of its sum
  // of squares. What is left is then mostly the rounding error of the sums.
  static constexpr double kCollinearShare = 1e-12;
  static constexpr Index kMostLeveraged = 64;  // Each row's leverage costs their square.

  void name_weak_controls(const PivotedCholesky& controls, const Matrix& S, Index count) {
    constexpr double kShakyShare = 1e-10;  // With less to itself, a control has under six digits.
    const Span<Index> pivots = controls.pivots();
    for (Index j = 0; j < count; ++j) {
      const Index place = std::find(pivots.begin(), pivots.end(), j) - pivots.begin();
      if (place == pivots.size()) {
        dropped_controls.push_back(j);
      } else if (std::pow(controls.triangle()(place, place), 2) < kShakyShare * S(j, j)) {
        shaky_controls.push_back(j);
      }
    }
  }

  void solve(const Vector& inverse_norms) {
    // A smaller correlation is rounding error: sampling error exceeds it in under 1e18 rows.
    constexpr double kLeastCorrelation = 1e-9;
    // The rank condition is checked on numbers that are exactly 1 where it holds.
    constexpr double kRankTolerance = 1e-6;
    Matrix A = reduced.leftCols(p) * inverse_norms.asDiagonal();
    A = (A.array().abs() > kLeastCorrelation).select(A, 0);
    const Matrix inverse = solve_ridge(A, Matrix::Identity(m, m), 0);
    // A^+ A projects on the row space of A, so it has a 1 for each effect that is identified.
    const Vector projection = product(inverse, A).diagonal();
    for (Index j = 0; j < p; ++j) {
      if (!(projection[j] > 1 - kRankTolerance)) unidentified.push_back(j);
    }
    if (!unidentified.empty()) return;
    iv_weights = inverse_norms.asDiagonal() * inverse;
    ols_weights = PivotedCholesky(squares.topLeftCorner(p, p)).solve(Matrix::Identity(p, p));
    contrasts.setOnes(p + 1, 2);
    contrasts.col(0).head(p) = -product(iv_weights, reduced.col(p));
    contrasts.col(1).head(p) = -product(ols_weights, squares.topRightCorner(p, 1));
  }

  double weight_;
  Matrix to_w_, to_q_, to_v_;  // From a centred row.
};

inline double quadratic(const Matrix& S, const Vector& c) {
  return std::max(c.dot(product(S, c).col(0)), 0.0);
}

}  // namespace ivbandit::detail
