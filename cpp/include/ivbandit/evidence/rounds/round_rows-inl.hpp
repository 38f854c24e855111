#pragma once

#include "ivbandit/evidence/rounds/round_rows.hpp"

namespace ivbandit::detail {

inline Index arms_in_play(const PlayedRound& round) {
  return (round.probabilities.vector().array() > 0).count();
}

IVBANDIT_INLINE void RoundRows::write(const RoundFeatures& features, Span<RewardedRound> rounds,
                                      const RowParts& parts, MatrixOut out) {
  const auto write_primal = [&](Index first, const auto& arm_of) {
    MatrixOut points = points_.matrix(rounds.size(), features.noise.roles.layout.inputs());
    for (Index i = 0; i < rounds.size(); ++i)
      Roles::write_input(rounds[i], arm_of(rounds[i]), points, i);
    features.primal->transform(points, out.middleCols(first, parts.taken));
  };
  features.noise.write([&](Index i) -> const PlayedRound& { return rounds[i]; },
                       out.leftCols(parts.first_expected()), points_);
  if (parts.expected > 0)
    write_expected(features, rounds, out.middleCols(parts.first_expected(), parts.expected));
  if (parts.chosen > 0)
    write_primal(parts.first_chosen(), [](const RewardedRound& round) { return round.chosen; });
  write_primal(parts.first_taken(), [](const RewardedRound& round) { return round.taken; });
  for (Index i = 0; i < rounds.size(); ++i) out(i, parts.size() - 1) = rounds[i].reward;
}

IVBANDIT_INLINE void RoundRows::write_offered(const RoundFeatures& features,
                                              Span<RewardedRound> rounds, MatrixOut out) {
  const Roles& roles = features.noise.roles;
  MatrixOut inputs = points_.matrix(out.rows(), roles.layout.inputs());
  MatrixOut duals = more_points_.matrix(out.rows(), roles.dual_columns());
  Index row = 0;
  for (const RewardedRound& round : rounds) {
    for (Index a = 0; a < round.arms(); ++a, ++row) {
      Roles::write_input(round, a, inputs, row);
      roles.write_duals(round, a, duals, row);
    }
  }
  features.noise.duals->transform(duals, out.leftCols(features.noise.duals->size()));
  features.primal->transform(inputs, out.rightCols(features.primal->size()));
}

IVBANDIT_INLINE void RoundRows::write_expected(const RoundFeatures& features,
                                               Span<RewardedRound> rounds, MatrixOut out) {
  const Features& primal = *features.primal;
  const Index n = out.rows();
  Index runs = 0;
  for (const RewardedRound& round : rounds) runs = std::max(runs, arms_in_play(round));
  MatrixOut points = points_.matrix(runs * n, features.noise.roles.layout.inputs());
  auto shares = more_points_.vector(runs * n);
  for (Index i = 0; i < n; ++i) {
    const RewardedRound& round = rounds[i];
    for (Index row = i, a = 0; row < runs * n; row += n, ++a) {
      while (a < round.arms() && !(round.probabilities[a] > 0)) ++a;
      const bool padding = a >= round.arms();
      Roles::write_input(round, padding ? round.chosen : a, points, row);
      shares[row] = padding ? 0 : round.probabilities[a];
    }
  }
  auto F = arm_rows_.matrix(runs * n, primal.size());
  primal.map().transform(points, F);
  for (Index j = 0; j < F.cols(); ++j) {
    out.col(j).setZero();
    for (Index top = 0; top < F.rows(); top += n) {
      out.col(j).array() += shares.segment(top, n).array() * primal.unit()[j] *
                            (F.col(j).segment(top, n).array() - primal.centre()[j]);
    }
  }
}

}  // namespace ivbandit::detail
