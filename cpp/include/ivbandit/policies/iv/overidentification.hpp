// Tests that the confounder adds the same noise to every arm, as a confounded context assumes.
#pragma once

#include "ivbandit/policies/iv/learner.hpp"

namespace ivbandit::detail {

// If it does, then  w = (action - its mean under the policy) x instrument  is one more valid
// instrument. This is the p-value of  E[w residual] = 0  on the kept rounds, with a robust variance
// that allows for what the fit itself has absorbed.
inline double overidentification_p_value(Learner& learner, const Execution& execution) {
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

  const Blocks all = live->blocks();
  const Blocks blocks = nuisance == all.controls ? all.without_expected() : all;
  const Picks kept = Picks().run(0, history.size());

  // Calls visit(x, w, residuals) for blocks of rounds.
  const auto each_block = [&](const auto& visit) {
    live->in_blocks(history, kept, [&](Span<RewardedRound> rounds, Span<Index> /*places*/) {
      execution.checkpoint();
      const Index count = rounds.size();
      Matrix rows(count, blocks.size());
      live->write_rows(learner.primal(), rounds, blocks, rows);
      Matrix x(count, fit.mean.size());
      x << rows.leftCols(nuisance).rowwise() - fit.nuisance_centre.transpose(), Vector::Ones(count),
          rows.middleCols(blocks.first_taken(), D);
      Matrix w(count, m);
      for (Index i = 0; i < count; ++i) {
        const RewardedRound& round = rounds[i];
        for (Index k = 0; k < m; ++k) {
          const Index column = k % layout.action;
          double surprise = round.actions(round.chosen, column);
          for (Index a = 0; a < round.actions.rows(); ++a)
            surprise -= round.probabilities[a] * round.actions(a, column);
          w(i, k) = surprise * (round.instrument(0)[k / layout.action] - origin[k / layout.action]);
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
