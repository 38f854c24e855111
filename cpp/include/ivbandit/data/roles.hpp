// Which columns of a round play which part in a model of confounding.
#pragma once

#include <optional>
#include <vector>

#include "ivbandit/data/round_store.hpp"

namespace ivbandit {

// What the hidden variable touches besides the reward: the context, or each arm's own features.
enum class Confounding : std::uint8_t { kContext, kArm };

namespace detail {

struct Roles {
  Layout layout;
  bool confounded_context = false;
  bool confounded_arms = false;
  std::vector<Index> exogenous;  // Context columns.

  Roles() = default;
  Roles(const Layout& shape, Confounding confounding,
        const std::optional<std::vector<Index>>& declared);

  // The dual kernel reads [instrument, exogenous context].
  Index dual_columns() const { return layout.instrument + length(exogenous); }
  // Control functions read [instrument, context].
  Index control_columns() const { return layout.instrument + layout.context; }

  // Each writes one row of `out`.
  static void write_input(const PlayedRound& round, Index arm, MatrixOut& out, Index row) {
    write_pair(round.context, round.actions[arm], out, row);
  }
  static void write_controls(const PlayedRound& round, Index arm, MatrixOut& out, Index row) {
    write_pair(round.instrument(arm), round.context, out, row);
  }
  void write_duals(const PlayedRound& round, Index arm, MatrixOut& out, Index row) const;

 private:
  static void write_pair(Span<double> left, Span<double> right, MatrixOut& out, Index row) {
    for (Index j = 0; j < left.size(); ++j) out(row, j) = left[j];
    for (Index j = 0; j < right.size(); ++j) out(row, left.size() + j) = right[j];
  }
};

}  // namespace detail
}  // namespace ivbandit
