// The second moments of live rounds, over every feature that the default policy's model may use.
#pragma once

#include <optional>
#include <utility>

#include "ivbandit/kernels/basis.hpp"
#include "ivbandit/policies/iv/columns.hpp"
#include "ivbandit/policies/iv/history.hpp"
#include "ivbandit/regression/moments.hpp"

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
    in_blocks(history, from, [&](Index first, Index count) {
      execution.checkpoint();
      auto rows = rows_.matrix(count + 1, blocks_.size());
      write_rows(primal, history, first, rows.topRows(count));
      add_rows(history, first, rows);
    });
  }

  // Calls body(first, count) for runs of rounds whose arms' features fit in the cache together.
  template <typename Body>
  static void in_blocks(const History& history, Index from, const Body& body) {
    while (from < history.size()) {
      const Index count = std::min(history.size() - from,
                                   std::clamp<Index>(1024 / history[from].actions.rows(), 1, 128));
      body(from, count);
      from += count;
    }
  }

  // The rows of consecutive rounds, in standard units.  out: (count, blocks().size()).
  void write_rows(const Basis& primal, const History& history, Index first, MatrixOut out) {
    const Index count = out.rows();
    const Index D = primal.size();
    const auto chosen_features = [&](const Basis& basis, Index columns, Index at,
                                     const auto& write) {
      MatrixOut points = points_.matrix(count, columns);
      for (Index i = 0; i < count; ++i) write(history[first + i], points, i);
      basis.transform(points, out.middleCols(at, basis.size()));
    };
    chosen_features(primal, roles_.layout.inputs(), blocks_.first_taken(),
                    [&](const RewardedRound& round, MatrixOut& points, Index i) {
                      Roles::write_input(round, round.taken, points, i);
                      out(i, blocks_.size() - 1) = round.reward;
                    });
    if (blocks_.chosen > 0) {
      chosen_features(primal, roles_.layout.inputs(), blocks_.nuisance(),
                      [](const RewardedRound& round, MatrixOut& points, Index i) {
                        Roles::write_input(round, round.chosen, points, i);
                      });
    }
    if (blocks_.controls > 0) {
      chosen_features(controls_, roles_.control_columns(), 0,
                      [](const RewardedRound& round, MatrixOut& points, Index i) {
                        Roles::write_controls(round, round.chosen, points, i);
                      });
    }
    if (blocks_.duals > 0) {
      chosen_features(duals_, roles_.dual_columns(), blocks_.controls,
                      [&](const RewardedRound& round, MatrixOut& points, Index i) {
                        roles_.write_duals(round, round.chosen, points, i);
                      });
    }
    if (blocks_.expected > 0) {
      auto expected = out.middleCols(blocks_.controls + blocks_.duals, D);
      expected = out.middleCols(blocks_.nuisance(), D);  // Right if the choice was certain.
      average_over_arms(primal, history, first, expected);
    }
    if (roles_.confounded_arms) write_offered(primal, history, first, count);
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

  // Overwrites the rows of rounds whose choice was left to chance.
  void average_over_arms(const Basis& primal, const History& history, Index first, MatrixOut out) {
    const auto each_possible_arm = [&](const auto& visit) {
      Index row = 0;
      for (Index i = 0; i < out.rows(); ++i) {
        const RewardedRound round = history[first + i];
        if (round.probabilities[round.chosen] == 1) continue;
        for (Index a = 0; a < round.actions.rows(); ++a) {
          if (round.probabilities[a] > 0) visit(round, i, a, row++);
        }
      }
      return row;
    };
    const Index count =
        each_possible_arm([&](const auto&, Index i, Index, Index) { out.row(i).setZero(); });
    MatrixOut points = points_.matrix(count, roles_.layout.inputs());
    each_possible_arm([&](const auto& round, Index, Index a, Index row) {
      Roles::write_input(round, a, points, row);
    });
    auto F = arm_rows_.matrix(count, primal.size());
    primal.transform(points, F);
    each_possible_arm([&](const auto& round, Index i, Index a, Index row) {
      out.row(i) += round.probabilities[a] * F.row(row);
    });
  }

  // Leaves [psi, phi] of every arm that could be played in arm_rows_, and weights in arm_weights_.
  void write_offered(const Basis& primal, const History& history, Index first, Index count) {
    Index arms = 0;
    for (Index i = 0; i < count; ++i) arms += history[first + i].actions.rows();
    MatrixOut inputs = points_.matrix(arms, roles_.layout.inputs());
    MatrixOut duals = more_points_.matrix(arms, roles_.dual_columns());
    arm_weights_.clear();
    for (Index i = 0; i < count; ++i) {
      const RewardedRound round = history[first + i];
      const double weight = age_weight(count - 1 - i) / playable(round);
      for (Index a = 0; a < round.actions.rows(); ++a) {
        Roles::write_input(round, a, inputs, length(arm_weights_));
        roles_.write_duals(round, a, duals, length(arm_weights_));
        arm_weights_.push_back(round.probabilities[a] > 0 ? weight : 0);
      }
    }
    auto rows = arm_rows_.matrix(arms + 1, offered_.size());
    duals_.transform(duals, rows.topLeftCorner(arms, blocks_.duals));
    primal.transform(inputs, rows.topRightCorner(arms, blocks_.taken));
  }

  void add_rows(const History& history, Index first, MatrixOut rows) {
    const Index count = rows.rows() - 1;
    if (retention_ == 1 && !roles_.confounded_arms) {
      rounds_ += static_cast<double>(count);
      played_.add(rows);
      return;
    }
    const double kept = age_weight(count);
    played_.discount(kept);
    offered_.discount(kept);
    rounds_ *= kept;
    squared_weights_ *= kept;
    inverse_arms_ *= kept;
    weights_.resize(count);
    for (Index i = 0; i < count; ++i) {
      const RewardedRound round = history[first + i];
      const double age = age_weight(count - 1 - i);
      const double inverse =
          roles_.confounded_arms ? 1 / (playable(round) * round.probabilities[round.chosen]) : 1;
      weights_[i] = age * inverse;
      rounds_ += age;
      inverse_arms_ += age / playable(round);
      squared_weights_ += age * inverse * inverse;
    }
    played_.add(rows, weights_);
    if (roles_.confounded_arms) {
      offered_.add(arm_rows_.matrix(length(arm_weights_) + 1, offered_.size()), arm_weights_);
    }
  }

  double age_weight(Index age) const {
    return retention_ == 1 ? 1 : std::pow(retention_, static_cast<double>(age));
  }

  static double playable(const PlayedRound& round) {
    return static_cast<double>((round.probabilities.vector().array() > 0).count());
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
};

}  // namespace ivbandit::detail
