// The second moments of live rounds, over every feature that the default policy's model may use.
#pragma once

#include <optional>
#include <utility>

#include "ivbandit/evidence/moments.hpp"
#include "ivbandit/kernels/basis.hpp"
#include "ivbandit/policies/iv/columns.hpp"
#include "ivbandit/policies/iv/history.hpp"

namespace ivbandit::detail {

// Where each block of features stands in a row. A block that the problem does not need is empty.
struct Blocks {
  Index controls = 0;  // h(z, c): what the instrument and the context reveal of the noise.
  Index duals = 0;     // psi(z, exogenous context).
  Index expected = 0;  // sum_b p(b) phi(c, b), which is known before the policy's coin falls.
  Index chosen = 0;    // phi(c, arm chosen), where that may differ from the arm taken.
  Index taken = 0;     // phi(c, arm taken). The reward comes last.

  Index nuisance() const { return controls + duals + expected; }
  Index first_taken() const { return nuisance() + chosen; }
  Index size() const { return first_taken() + taken + 1; }
  Blocks without_expected() const { return {controls, duals, 0, chosen, taken}; }
};

// Up to `count` rows, written by write(round, arm, out, row) for arms on offer in the history.
template <typename Write>
Matrix offered_rows(const History& history, Index from, Index count, Index columns,
                    const Write& write) {
  Index offered = 0;
  const std::vector<Index> rounds = spread_rows(history.size() - from, count);
  for (const Index i : rounds) offered += history[from + i].actions.rows();
  const std::vector<Index> picks = spread_rows(offered, count);
  Matrix result(length(picks), columns);
  MatrixOut out(result);
  Index row = 0;
  Index before = 0;
  for (const Index i : rounds) {
    const RewardedRound round = history[from + i];
    for (; row < length(picks) && picks[row] < before + round.actions.rows(); ++row) {
      write(round, picks[row] - before, out, row);
    }
    before += round.actions.rows();
  }
  return result;
}

class LiveSums {
 public:
  LiveSums() = default;

  // `retention` is the share of its weight that a round keeps when another arrives.
  LiveSums(const Roles& roles, const Basis& primal, const std::optional<Kernel>& dual_kernel,
           const History& history, bool disobeyed, double retention)
      : roles_(roles), retention_(retention) {
    if (roles.confounded_context || roles.confounded_arms) {
      const RowMatrix points = offered_rows(history, 0, kScaleRows, roles.dual_columns(),
                                            [&](auto&&... args) { roles.write_duals(args...); });
      const Index degree = affordable_degree(points.cols(), primal.map.landmarks() ? 5 : 3, 40);
      duals_ =
          dual_kernel ? kernel_basis(*dual_kernel, points, 128) : polynomial_basis(points, degree);
    }
    if (roles.confounded_context) {
      const Index columns = roles.control_columns();
      controls_ =
          polynomial_basis(offered_rows(history, 0, kScaleRows, columns, Roles::write_controls),
                           affordable_degree(columns, 2, 45));
    }
    lay_out(primal, disobeyed);
    played_ = Moments(blocks_.size(), blocks_.size());
    if (roles.confounded_arms) offered_ = Moments(blocks_.duals + blocks_.taken, blocks_.duals);
  }

  // Adds the history's rounds from `from` on.
  void add(const Basis& primal, const History& history, Index from,
           const Execution& execution = {}) {
    constexpr Index kWorthMerging = 48;
    age_by(history.size() - from);
    certain_.clear();
    others_.clear();
    const bool apart = blocks_.expected > 0 && history.size() - from >= kWorthMerging;
    for (Index i = from; i < history.size(); ++i) {
      const RewardedRound round = history[i];
      (apart && round.probabilities[round.chosen] == 1 ? certain_ : others_).push_back(i);
    }
    add_rounds(primal, history, others_, blocks_, played_, execution);
    if (certain_.empty()) return;
    // Where the choice was certain, the expected features repeat those of the arm chosen.
    const Blocks narrow = blocks_.without_expected();
    Moments sums(narrow.size(), narrow.size());
    add_rounds(primal, history, certain_, narrow, sums, execution);
    played_.merge(sums.picked(Picks()
                                  .run(0, blocks_.nuisance())
                                  .run(narrow.nuisance(), narrow.size() - narrow.nuisance())));
  }

  // Calls body(rounds, their places in the history) for as many of these rounds at a time as fit in
  // the cache with their arms.
  template <typename Body>
  void in_blocks(const History& history, Span<Index> rounds, const Body& body) {
    for (Index first = 0; first < rounds.size(); first += length(block_)) {
      const Index count = std::clamp<Index>(1024 / history[rounds[first]].actions.rows(), 1, 127);
      block_.clear();
      for (const Index i : rounds.segment(first, std::min(count, rounds.size() - first)))
        block_.push_back(history[i]);
      body(Span<RewardedRound>(block_), rounds.segment(first, length(block_)));
    }
  }

  // One row for each round, in standard units. `blocks` is blocks(), with or without the expected
  // features.
  void write_rows(const Basis& primal, Span<RewardedRound> rounds, const Blocks& blocks,
                  MatrixOut out) {
    const auto write = [&](const Basis& basis, Index columns, Index at, const auto& write_point) {
      MatrixOut points = points_.matrix(rounds.size(), columns);
      for (Index i = 0; i < rounds.size(); ++i) write_point(rounds[i], points, i);
      basis.transform(points, out.middleCols(at, basis.size()));
    };
    write(primal, roles_.layout.inputs(), blocks.first_taken(),
          [&](const RewardedRound& round, MatrixOut& points, Index i) {
            Roles::write_input(round, round.taken, points, i);
            out(i, blocks.size() - 1) = round.reward;
          });
    if (blocks.chosen > 0) {
      write(primal, roles_.layout.inputs(), blocks.nuisance(),
            [](const RewardedRound& round, MatrixOut& points, Index i) {
              Roles::write_input(round, round.chosen, points, i);
            });
    }
    if (blocks.controls > 0) {
      write(controls_, roles_.control_columns(), 0,
            [](const RewardedRound& round, MatrixOut& points, Index i) {
              Roles::write_controls(round, round.chosen, points, i);
            });
    }
    if (blocks.duals > 0) {
      write(duals_, roles_.dual_columns(), blocks.controls,
            [&](const RewardedRound& round, MatrixOut& points, Index i) {
              roles_.write_duals(round, round.chosen, points, i);
            });
    }
    if (blocks.expected > 0)
      write_expected(primal, rounds,
                     out.middleCols(blocks.controls + blocks.duals, blocks.expected));
  }

  // h, and psi if `out` has room, for rounds about to be played, in standard units.
  void write_context_rows(const Rounds& rounds, MatrixOut out) {
    MatrixOut controls = points_.matrix(rounds.size, roles_.control_columns());
    MatrixOut duals = more_points_.matrix(rounds.size, roles_.dual_columns());
    for (Index i = 0; i < rounds.size; ++i) {
      const PlayedRound round{rounds.context(i), {}, rounds.instruments_of(i), {}, 0};
      Roles::write_controls(round, 0, controls, i);
      roles_.write_duals(round, 0, duals, i);
    }
    controls_.transform(controls, out.leftCols(blocks_.controls));
    if (out.cols() > blocks_.controls) duals_.transform(duals, out.rightCols(blocks_.duals));
  }

  const Roles& roles() const { return roles_; }
  const Blocks& blocks() const { return blocks_; }
  const std::vector<Index>& control_groups() const { return controls_.groups; }
  const Moments& played() const { return played_; }
  // Where arms are confounded: [psi, phi] of every arm on offer, with weight 1 / K,
  const Moments& offered() const { return offered_; }
  // the sum of the played rows' squared weights, which are 1 / (K p),
  double squared_weights() const { return squared_weights_; }
  // and the harmonic mean of K.
  double arms_a_round() const { return rounds_ / inverse_arms_; }
  // The number of rounds, discounted by age.
  double rounds() const { return rounds_; }

  // The settings and the features of f are saved by the owner.
  void serialize(Archive& archive, const Roles& roles, const Basis& primal, double retention) {
    bool disobeyed = blocks_.chosen > 0;
    archive(disobeyed, controls_, duals_, played_, offered_, rounds_, squared_weights_,
            inverse_arms_);
    roles_ = roles;
    retention_ = retention;
    lay_out(primal, disobeyed);
    controls_.map.check(archive, roles.control_columns());
    duals_.map.check(archive, roles.dual_columns());
    archive.check_shape(played_.scatter(), blocks_.size(), blocks_.size());
    archive.check(roles.confounded_context == (controls_.size() > 0) &&
                  !(disobeyed && roles.confounded_arms));
    if (roles.confounded_arms)
      archive.check_shape(offered_.scatter(), blocks_.duals + blocks_.taken, blocks_.duals);
  }

 private:
  void lay_out(const Basis& primal, bool disobeyed) {
    const Index D = primal.size();
    blocks_ = {controls_.size(), duals_.size(), roles_.confounded_context ? D : 0,
               disobeyed ? D : 0, D};
  }

  // The s-th possible arm of every round stands in the s-th run of rows, so that loops vectorise
  // across rounds. A round with fewer is padded with its chosen arm, at probability 0.
  void write_expected(const Basis& primal, Span<RewardedRound> rounds, MatrixOut out) {
    const Index n = out.rows();
    Index slots = 0;
    for (const RewardedRound& round : rounds) slots = std::max(slots, playable(round));
    MatrixOut points = points_.matrix(slots * n, roles_.layout.inputs());
    auto shares = more_points_.vector(slots * n);
    for (Index i = 0; i < n; ++i) {
      const RewardedRound& round = rounds[i];
      for (Index row = i, a = 0; row < slots * n; row += n, ++a) {
        while (a < round.actions.rows() && !(round.probabilities[a] > 0)) ++a;
        const bool padding = a >= round.actions.rows();
        Roles::write_input(round, padding ? round.chosen : a, points, row);
        shares[row] = padding ? 0 : round.probabilities[a];
      }
    }
    auto F = arm_rows_.matrix(slots * n, primal.size());
    primal.map.transform(points, F);
    for (Index j = 0; j < F.cols(); ++j) {
      out.col(j).setZero();
      for (Index top = 0; top < F.rows(); top += n) {
        out.col(j).array() += shares.segment(top, n).array() * primal.unit[j] *
                              (F.col(j).segment(top, n).array() - primal.centre[j]);
      }
    }
  }

  void age_by(Index rounds) {
    if (retention_ == 1) return;
    const double kept = age_weight(rounds);
    played_.discount(kept);
    offered_.discount(kept);
    rounds_ *= kept;
    squared_weights_ *= kept;
    inverse_arms_ *= kept;
  }

  void add_rounds(const Basis& primal, const History& history, Span<Index> which,
                  const Blocks& blocks, Moments& sums, const Execution& execution) {
    in_blocks(history, which, [&](Span<RewardedRound> rounds, Span<Index> places) {
      execution.checkpoint();
      auto rows = rows_.matrix(rounds.size() + 1, blocks.size());
      write_rows(primal, rounds, blocks, rows.topRows(rounds.size()));
      if (retention_ == 1 && !roles_.confounded_arms) {
        rounds_ += static_cast<double>(rounds.size());
        return sums.add(rows);
      }
      weights_.clear();
      for (const Index i : places) weights_.push_back(age_weight(history.size() - 1 - i));
      rounds_ += total(weights_);
      if (roles_.confounded_arms) add_offered(primal, rounds);
      sums.add(rows, weights_);
    });
  }

  // Adds [psi, phi] of every arm that could be played, and divides weights_ by K p.
  void add_offered(const Basis& primal, Span<RewardedRound> rounds) {
    Index arms = 0;
    for (const RewardedRound& round : rounds) arms += round.actions.rows();
    MatrixOut inputs = points_.matrix(arms, roles_.layout.inputs());
    MatrixOut duals = more_points_.matrix(arms, roles_.dual_columns());
    arm_weights_.clear();
    for (Index i = 0; i < rounds.size(); ++i) {
      const RewardedRound& round = rounds[i];
      const auto K = static_cast<double>(playable(round));
      for (Index a = 0; a < round.actions.rows(); ++a) {
        Roles::write_input(round, a, inputs, length(arm_weights_));
        roles_.write_duals(round, a, duals, length(arm_weights_));
        arm_weights_.push_back(round.probabilities[a] > 0 ? weights_[i] / K : 0);
      }
      const double inverse = 1 / (K * round.probabilities[round.chosen]);
      inverse_arms_ += weights_[i] / K;
      squared_weights_ += weights_[i] * inverse * inverse;
      weights_[i] *= inverse;
    }
    auto rows = arm_rows_.matrix(arms + 1, offered_.size());
    duals_.transform(duals, rows.topLeftCorner(arms, blocks_.duals));
    primal.transform(inputs, rows.topRightCorner(arms, blocks_.taken));
    offered_.add(rows, arm_weights_);
  }

  double age_weight(Index age) const {
    return retention_ == 1 ? 1 : std::pow(retention_, static_cast<double>(age));
  }

  static Index playable(const PlayedRound& round) {
    return (round.probabilities.vector().array() > 0).count();
  }

  Roles roles_;
  double retention_ = 1;
  Blocks blocks_;
  Basis controls_;
  Basis duals_;
  Moments played_;
  Moments offered_;
  double rounds_ = 0;
  double squared_weights_ = 0;
  double inverse_arms_ = 0;
  Scratch rows_, points_, more_points_, arm_rows_;
  std::vector<double> weights_, arm_weights_;
  std::vector<Index> certain_, others_;
  std::vector<RewardedRound> block_;
};

}  // namespace ivbandit::detail
