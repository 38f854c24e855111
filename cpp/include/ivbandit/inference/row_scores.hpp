// What each row contributes to the errors of a linear fit. A cluster contributes its rows' sum.
#pragma once

#include "ivbandit/inference/two_stage.hpp"

namespace ivbandit::detail {

// The test of endogeneity regresses the naive residuals on what X leaves of the first stage's.
struct AddedResiduals {
  Matrix on_x, squares;
  Vector moments, slopes;

  explicit AddedResiduals(const TwoStage& fit) {
    constexpr double kCollinearShare = 1e-9;  // These sums are two solves away from the rows.
    const Index p = fit.p;
    const Matrix R = fit.residual_squares.topLeftCorner(p, p);
    on_x = product(fit.ols_weights, R);
    squares = R - product(R, on_x);
    moments = product(fit.residual_squares.topRows(p), fit.contrasts.col(1));
    for (Index j = 0; j < p; ++j) moments[j] *= fit.is_own_instrument(j) ? 0 : 1;
    slopes = PivotedCholesky(squares, {p, kCollinearShare}).solve(moments);
  }
};

// Where each part of a score stands. With u a row's weights in the two-stage estimate, they are
//
//   [ q V_1 ... q y | q r_1 ... q r_p | the naive influence, the added residuals' score | u^2 |
//   leverage ]
struct ScoreLayout {
  Index m, p;

  Index null_size() const { return m * (p + 1); }
  Index first_stage() const { return null_size(); }
  Index naive() const { return first_stage() + m * p; }
  Index shares() const { return naive() + 2 * p; }
  Index leverage() const { return shares() + p; }
  Index size() const { return leverage() + 1; }
};

// (rows, the layout's size).
inline Matrix row_scores(const TwoStage& fit, const AddedResiduals& added,
                         const TwoStage::Block& block) {
  const auto [m, p] = ScoreLayout{fit.m, fit.p};
  const ScoreLayout at{m, p};
  const auto X = block.V.leftCols(p);
  const Matrix fitted = product(block.q, fit.reduced.leftCols(p));
  const Matrix r = X - fitted;
  const Matrix extra = r - product(X, added.on_x);
  const Vector naive_errors = product(block.V, fit.contrasts.col(1));
  const Matrix u = product(block.q, fit.iv_weights.transpose());
  Matrix scores(block.q.rows(), at.size());
  const auto write = [&](Index first, const Vector& factors, const Matrix& columns) {
    scores.middleCols(first, columns.cols()) = factors.asDiagonal() * columns;
  };
  for (Index j = 0; j <= p; ++j) write(j * m, block.V.col(j), block.q);
  for (Index j = 0; j < p; ++j) write(at.first_stage() + j * m, r.col(j), block.q);
  write(at.naive(), naive_errors, product(X, fit.ols_weights));
  write(at.naive() + p, naive_errors - product(extra, added.slopes), extra);
  scores.middleCols(at.shares(), p) = u.cwiseAbs2();
  scores.col(at.leverage()) = u.cwiseProduct(fitted).rowwise().sum();
  return scores;
}

}  // namespace ivbandit::detail
