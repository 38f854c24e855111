// What a policy is shown.
#pragma once

#include <algorithm>
#include <vector>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/data/menu.hpp"
#include "ivbandit/data/prices.hpp"

namespace ivbandit {
namespace detail {

// The score of an arm that cannot be played.
inline constexpr double kUnavailable = -kInfinity;

}  // namespace detail

// n rounds of K arms. The kernel sees arm a as [context, actions[a]]. Optional parts stay empty.
struct Rounds {
  Index size = 1;          // n
  Index arms = 0;          // K
  MatrixView contexts;     // (n, dc), optional.
  MatrixView actions;      // (K, da) for all rounds, or (n K, da).
  MatrixView instruments;  // (n, dz), or (n K, dz) if each arm has its own; optional.
  bool instruments_by_arm = false;
  MatrixView value;      // (1, K) or (n, K), optional: the policy maximises value times f.
  MatrixView available;  // (1, K) or (n, K), optional: 0 for an arm that cannot be played.
  MatrixView cost = {};  // (1, K) or (n, K), optional: it is taken from value times f.
  // If positive, `actions` stays empty, and arm a is one-hot in column a of this many. That gives
  // the results of an identity matrix, without its cost.
  Index one_hot_columns = 0;
  // (1, 2) or (n, 2), optional: the ends of an Interval, in place of arms and actions.
  MatrixView interval = {};
  // (1, 1) or (n, 1), optional: that of a Margin, in place of `value`.
  MatrixView unit_cost = {};

  // A single round.  actions: (K, da).  instrument: one row, or one for each arm.
  static Rounds one(MatrixView context, MatrixView actions, MatrixView instrument = {}) {
    return {1, actions.rows(), context, actions, instrument, instrument.rows() > 1, {}, {}};
  }

  Span<double> context(Index i) const { return contexts.row(i); }
  MatrixView actions_of(Index i) const {
    return actions.middle_rows(share_actions() ? 0 : i * arms, arms);
  }
  detail::Menu menu(Index i) const {
    return one_hot_columns > 0 ? detail::Menu::numbered(arms, one_hot_columns) : actions_of(i);
  }
  Index action_columns() const { return one_hot_columns > 0 ? one_hot_columns : actions.cols(); }
  MatrixView instruments_of(Index i) const {
    return instruments.middle_rows(i * instrument_rows(), instrument_rows());
  }
  double value_of(Index i, Index a) const {
    return value.empty() ? 1 : value(value.rows() == 1 ? 0 : i, a);
  }
  Span<double> values_of(Index i) const { return value.row(value.rows() == 1 ? 0 : i); }
  double cost_of(Index i, Index a) const {
    return cost.empty() ? 0 : cost(cost.rows() == 1 ? 0 : i, a);
  }
  double unit_cost_of(Index i) const { return unit_cost(unit_cost.rows() == 1 ? 0 : i, 0); }
  // Round i's interval, above any unit cost.
  detail::Cells cells_of(Index i, Index count = detail::Cells::kUsual) const {
    const Span<double> ends = interval.row(interval.rows() == 1 ? 0 : i);
    return {unit_cost.empty() ? ends[0] : std::max(ends[0], unit_cost_of(i)), ends[1], count};
  }
  // Whether a worth is more than a rising function of the arm's score.
  bool has_prices() const { return !value.empty() || !cost.empty(); }
  bool is_available(Index i, Index a) const {
    return available.empty() || available(available.rows() == 1 ? 0 : i, a) != 0;
  }
  Index arms_available(Index i) const {
    if (available.empty()) return arms;
    return static_cast<Index>(detail::total(available.row(available.rows() == 1 ? 0 : i)));
  }
  Index instrument_rows() const { return instruments_by_arm ? arms : 1; }
  bool share_actions() const { return one_hot_columns > 0 || actions.rows() == arms; }

  // Turns round i's mean rewards, which are multiples of `unit`, into  value mean - cost  in that
  // unit. Arms that are not available get -infinity.
  void apply_prices(Index i, double unit, double* means) const {
    if (!has_prices() && available.empty()) return;
    for (Index a = 0; a < arms; ++a) {
      if (!unit_cost.empty()) means[a] = std::max(means[a], 0.0);
      means[a] = is_available(i, a) ? value_of(i, a) * means[a] - cost_of(i, a) / unit
                                    : detail::kUnavailable;
    }
  }

  Rounds segment(Index first, Index count) const {
    const auto cut = [&](MatrixView table, Index rows_a_round) {
      const bool shared = table.rows() != size * rows_a_round;
      return shared ? table : table.middle_rows(first * rows_a_round, count * rows_a_round);
    };
    return {count,
            arms,
            cut(contexts, 1),
            one_hot_columns > 0 ? actions : cut(actions, arms),
            cut(instruments, instrument_rows()),
            instruments_by_arm,
            cut(value, 1),
            cut(available, 1),
            cut(cost, 1),
            one_hot_columns,
            cut(interval, 1),
            cut(unit_cost, 1)};
  }
};

// n past rounds in which the actions may have followed the hidden variable.
struct Log {
  MatrixView contexts;       // (n, dc), optional.
  MatrixView actions_taken;  // (n, da): those taken.
  Span<double> rewards;      // (n)
  MatrixView instruments;    // (n, dz), optional.

  Log segment(Index first, Index count) const {
    const auto cut = [&](MatrixView table) {
      return table.cols() > 0 ? table.middle_rows(first, count) : MatrixView(nullptr, count, 0);
    };
    return {cut(contexts), cut(actions_taken), rewards.segment(first, count), cut(instruments)};
  }

  // [context, action]: (n, dc + da).
  RowMatrix inputs() const {
    RowMatrix X(rewards.size(), contexts.cols() + actions_taken.cols());
    if (contexts.cols() > 0) X.leftCols(contexts.cols()) = contexts.matrix();
    X.rightCols(actions_taken.cols()) = actions_taken.matrix();
    return X;
  }
};

// A log that owns its rows.
struct PastRounds {
  RowMatrix contexts;
  RowMatrix actions;
  Vector rewards;
  RowMatrix instruments;

  Log view() const { return {contexts, actions, rewards, instruments}; }

  // Its tables must be as wide as those so far.
  void append(const Log& log) {
    const Index added = log.rewards.size();
    const Index rows = rewards.size() + added;
    const auto extend = [&](RowMatrix& table, MatrixView more) {
      table.conservativeResize(rows, more.cols());
      std::copy(more.values().begin(), more.values().end(),
                table.data() + (rows - added) * more.cols());
    };
    extend(contexts, log.contexts);
    extend(actions, log.actions_taken);
    extend(instruments, log.instruments);
    rewards.conservativeResize(rows);
    std::copy(log.rewards.begin(), log.rewards.end(), rewards.data() + rows - added);
  }

  // These rows of a log.
  static PastRounds of(const Log& log, const std::vector<Index>& rows) {
    const auto picked = [&](MatrixView table) {
      if (table.cols() == 0) return RowMatrix(detail::length(rows), 0);
      return RowMatrix(table.matrix()(rows, Eigen::indexing::all));
    };
    return {picked(log.contexts), picked(log.actions_taken), log.rewards.vector()(rows),
            picked(log.instruments)};
  }
};

namespace detail {

// The widths of a policy's inputs, which its first round fixes.
struct Layout {
  Index context = 0;
  Index action = 0;
  Index instrument = 0;
  bool instruments_by_arm = false;
  bool dose = false;  // Whether the action is one number on a scale, such as a price.

  static Layout of(const Rounds& rounds) {
    return {rounds.contexts.cols(), rounds.action_columns(), rounds.instruments.cols(),
            rounds.instruments_by_arm,
            rounds.action_columns() == 1 && (rounds.has_prices() || !rounds.interval.empty())};
  }

  static Layout of(const Log& log) {
    const Span<double> taken = log.actions_taken.values();
    const auto is_flag = [](double action) { return action == 0 || action == 1; };
    return {log.contexts.cols(), log.actions_taken.cols(), log.instruments.cols(), false,
            log.actions_taken.cols() == 1 && !std::all_of(taken.begin(), taken.end(), is_flag)};
  }

  Index inputs() const { return context + action; }
  Index instrument_rows(Index arms) const { return instruments_by_arm ? arms : 1; }

  void require_inputs(const Layout& given) const {
    require_width("context", context, given.context);
    require_width("actions", action, given.action);
  }

  void require_instruments(const Layout& given, Index arms) const {
    require_width("instrument", instrument, given.instrument);
    require(arms == 1 || given.instruments_by_arm == instruments_by_arm,
            "earlier rounds had one instrument for each ", instruments_by_arm ? "arm" : "round",
            ", and this one does not");
  }

 private:
  static void require_width(const char* name, Index expected, Index given) {
    require(given == expected, name, " has ", given, " columns, but it had ", expected,
            " when the policy first saw it");
  }
};

// The sizes beyond which a policy's arithmetic would overflow.
struct Largest {
  double input = kLargestValue;
  double instrument = kLargestValue;
  double reward = kLargestValue;
};

inline void check_rounds(const Rounds& rounds, const Largest& largest) {
  const Index n = rounds.size;
  const Index K = rounds.arms;
  require(n >= 0, "the number of rounds is negative");
  require_between<Index>(K, 1, limits::kArms, "the number of arms");
  require(rounds.contexts.cols() == 0 || rounds.contexts.rows() == n, "expected ", n,
          " contexts, one a round, got ", rounds.contexts.rows());
  require(rounds.action_columns() > 0, "actions must have at least one column");
  if (rounds.one_hot_columns > 0) {
    require(rounds.actions.empty(), "give actions or one_hot_columns, but not both");
    require(K <= rounds.one_hot_columns, "got ", K, " arms, but the policy's actions have ",
            rounds.one_hot_columns,
            " columns; start with the largest number of arms, and rule some "
            "out with available=");
    require(rounds.one_hot_columns <= limits::kNumberedArms, "a number of arms can be at most ",
            limits::kNumberedArms, ", got ", rounds.one_hot_columns,
            "; describe each arm by a few columns instead");
  }
  require(rounds.share_actions() || rounds.actions.rows() == n * K, "expected actions for ", K,
          " arms, once or for each of ", n, " rounds, got ", rounds.actions.rows(), " rows");
  const Index instruments = n * rounds.instrument_rows();
  require(rounds.instruments.cols() == 0 || rounds.instruments.rows() == instruments, "expected ",
          instruments, " rows of instruments, one for each ",
          rounds.instruments_by_arm ? "arm" : "round", ", got ", rounds.instruments.rows());
  require_finite(rounds.contexts, "context", largest.input);
  require_finite(rounds.actions, "actions", largest.input);
  require_finite(rounds.instruments, "instrument", largest.instrument);

  const auto check_by_arm = [&](MatrixView table, const char* name) {
    require((table.rows() == 0 && table.cols() == 0) ||
                (table.cols() == K && (table.rows() == 1 || table.rows() == n)),
            name, " needs one entry for each of ", K, " arms, once or for each of ", n,
            " rounds, got shape (", table.rows(), ", ", table.cols(), ")");
    require_finite(table, name);
  };
  check_by_arm(rounds.value, "value");
  check_by_arm(rounds.cost, "cost");
  check_by_arm(rounds.available, "available");
  for (Index i = 0; i < rounds.available.rows(); ++i) {
    const auto mask = rounds.available.row(i).vector().array();
    require((mask == 0 || mask == 1).all(), "available must hold true or false for each arm");
    require(mask.sum() > 0, "no arm is available in round ", i, " of this call");
  }
}

inline void check_log(const Log& log, const Largest& largest) {
  const Index n = log.rewards.size();
  require(n > 0, "the log has no rows");
  require(log.actions_taken.cols() > 0, "the actions taken must have at least one column");
  const auto check_part = [&](MatrixView table, const char* name, double limit) {
    require(table.cols() == 0 || table.rows() == n, "the log has ", n, " rewards but ",
            table.rows(), " rows of ", name);
    require_finite(table, name, limit);
  };
  check_part(log.contexts, "contexts", largest.input);
  check_part(log.actions_taken, "actions", largest.input);
  check_part(log.instruments, "instruments", largest.instrument);
  require_finite(log.rewards, "rewards", largest.reward);
}

// Writes [context, action] for every arm of every round.  out: (n K, dc + da), round by round.
inline void write_inputs(const Rounds& rounds, MatrixOut out) {
  const Index K = rounds.arms;
  const Index dc = rounds.contexts.cols();
  const Index da = rounds.action_columns();
  const Index stride = out.outerStride();
  for (Index i = 0; i < rounds.size; ++i) {
    const Span<double> context = rounds.context(i);
    const Menu menu = rounds.menu(i);
    for (Index a = 0; a < K; ++a) {
      double* row = out.data() + i * K + a;
      for (Index j = 0; j < dc; ++j) row[j * stride] = context[j];
      const Span<double> action = menu[a];
      for (Index j = 0; j < da; ++j) row[(dc + j) * stride] = action[j];
    }
  }
}

inline Matrix inputs_of(const Rounds& rounds) {
  Matrix X(rounds.size * rounds.arms, Layout::of(rounds).inputs());
  write_inputs(rounds, X);
  return X;
}

}  // namespace detail
}  // namespace ivbandit
