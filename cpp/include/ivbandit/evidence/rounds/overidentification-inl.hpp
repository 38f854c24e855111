#pragma once

#include "ivbandit/base/chi_square.hpp"
#include "ivbandit/evidence/rounds/overidentification.hpp"
#include "ivbandit/evidence/rounds/round_rows.hpp"
#include "ivbandit/linalg/picks.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE double overidentification_p_value(const Posterior& posterior, double noise,
                                                  const History& history,
                                                  const Execution& execution) {
  constexpr double kAbsorbed = 1e-9;  // A moment with a smaller share of its own repeats others.
  const RoundFeatures features{posterior.features, posterior.nuisance_features, false};
  const Roles& roles = posterior.nuisance_features.roles;
  const Index action_columns = roles.layout.action;
  const Index m = std::min(action_columns * roles.layout.instrument, kTuning.most_tested_moments);
  const Index nuisance = posterior.nuisance();
  const Vector origin =
      history.offered_rows(0, kScaleRows, roles.control_columns(), Roles::write_controls)
          .colwise()
          .mean();
  const RowParts all = features.parts();
  const RowParts parts = nuisance == all.controls ? all.without_expected() : all;
  const Picks kept = Picks().run(0, history.size());

  // Calls visit(x, w, residuals) for blocks of rounds.
  RoundRows writer;
  const auto each_block = [&](const auto& visit) {
    writer.in_blocks(history, kept, [&](Span<RewardedRound> rounds, Span<Index> /*places*/) {
      execution.checkpoint();
      const Index count = rounds.size();
      Matrix rows(count, parts.size());
      writer.write(features, rounds, parts, rows);
      Matrix x(count, posterior.theta.size());
      x << rows.leftCols(nuisance).rowwise() - posterior.nuisance_centre.transpose(),
          Vector::Ones(count), rows.middleCols(parts.first_taken(), parts.taken);
      Matrix w(count, m);
      for (Index i = 0; i < count; ++i) {
        const RewardedRound& round = rounds[i];
        for (Index k = 0; k < m; ++k) {
          const Index column = k % action_columns;
          double surprise = round.actions[round.chosen][column];
          for (Index a = 0; a < round.arms(); ++a)
            surprise -= round.probabilities[a] * round.actions[a][column];
          w(i, k) =
              surprise * (round.instrument(0)[k / action_columns] - origin[k / action_columns]);
        }
      }
      const Vector y = (rows.rightCols<1>().array() - posterior.centre) / posterior.scale;
      visit(x, w, Vector(y - product(x, posterior.theta)));
    });
  };
  Matrix cross = zeros(posterior.theta.size(), m);
  each_block(
      [&](const Matrix& x, const Matrix& w, const Vector&) { add_inner_products(x, w, cross); });
  const Matrix absorbed = product(posterior.root, inner_products(posterior.root, cross)) / noise;
  Matrix score = zeros(m, 1);
  Matrix variance = zeros(m, m);
  each_block([&](const Matrix& x, const Matrix& w, const Vector& residuals) {
    const Matrix rest = w - product(x, absorbed);
    add_inner_products(rest, residuals, score);
    // The model's own noise is a floor, as few rounds are left to chance and their residuals may be
    // small by luck.
    add_lower_products((residuals.array().square().max(noise).sqrt()).matrix().asDiagonal() * rest,
                       variance);
  });
  const PivotedCholesky cholesky(std::move(variance), {m, kAbsorbed});
  return chi_square_tail(cholesky.whiten(score.transpose()).squaredNorm(), cholesky.rank());
}

}  // namespace ivbandit::detail
