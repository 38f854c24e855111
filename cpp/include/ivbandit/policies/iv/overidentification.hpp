// Tests that the confounder adds the same noise to every arm, as a confounded context assumes.
#pragma once

#include "ivbandit/policies/iv/learner.hpp"

namespace ivbandit::detail {

// If it does, then  w = (action - its mean under the policy) x instrument  is one more valid
// instrument. This is the p-value of  E[w residual] = 0  on the kept rounds, with a robust variance
// that allows for what the fit itself has absorbed.
inline double overidentification_p_value(Learner& learner) {
  constexpr Index kMostMoments = 64;
  const RewardFit& fit = learner.fit();
  auto& live = learner.live();
  if (!live || !learner.roles().confounded_context || fit.mean.size() == 0 ||
      live->blocks().chosen > 0)
    return 1;
  const History& history = learner.history();
  const Layout& layout = learner.roles().layout;
  const Index m = std::min(layout.action * layout.instrument, kMostMoments);
  const Index D = learner.primal().size();
  const Index nuisance = fit.nuisance_centre.size();
  const Vector origin =
      offered_rows(history, 0, kScaleRows, learner.roles().control_columns(), Roles::write_controls)
          .colwise()
          .mean();

  // Calls visit(x, w, residuals) for blocks of rounds.
  const auto each_block = [&](const auto& visit) {
    LiveSums::in_blocks(history, 0, [&](Index first, Index count) {
      Matrix rows(count, live->blocks().size());
      live->write_rows(learner.primal(), history, first, rows);
      Matrix x(count, fit.mean.size());
      x << rows.leftCols(nuisance).rowwise() - fit.nuisance_centre.transpose(), Vector::Ones(count),
          rows.middleCols(live->blocks().first_taken(), D);
      Matrix w(count, m);
      for (Index i = 0; i < count; ++i) {
        const RewardedRound round = history[first + i];
        const Vector surprise =
            round.actions.row(round.chosen).vector() -
            inner_products(round.actions.matrix(), round.probabilities.vector());
        for (Index k = 0; k < m; ++k) {
          const Index j = k / layout.action;
          w(i, k) = surprise[k % layout.action] * (round.instrument(0)[j] - origin[j]);
        }
      }
      const Vector y = (rows.rightCols<1>().array() - fit.centre) / fit.deviation;
      visit(x, w, Vector(y - product(x, fit.mean)));
    });
  };
  Matrix cross = Matrix::Zero(fit.mean.size(), m);
  each_block(
      [&](const Matrix& x, const Matrix& w, const Vector&) { add_inner_products(x, w, cross); });
  const Matrix absorbed = product(fit.root, inner_products(fit.root, cross)) / fit.noise;
  Matrix score = Matrix::Zero(m, 1);
  Matrix variance = Matrix::Zero(m, m);
  each_block([&](const Matrix& x, const Matrix& w, const Vector& residuals) {
    const Matrix rest = w - product(x, absorbed);
    add_inner_products(rest, residuals, score);
    // The model's own noise is a floor, as few rounds are left to chance and their residuals may be
    // small by luck.
    add_lower_products(
        (residuals.array().square().max(fit.noise).sqrt()).matrix().asDiagonal() * rest, variance);
  });
  const PivotedCholesky cholesky(std::move(variance), {m, 1e-9});
  return chi_square_tail(cholesky.whiten(score.transpose()).squaredNorm(), cholesky.rank());
}

}  // namespace ivbandit::detail
