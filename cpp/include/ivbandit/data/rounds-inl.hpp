#pragma once

#include "ivbandit/data/rounds.hpp"

namespace ivbandit {

IVBANDIT_INLINE void Rounds::apply_prices(Index i, double unit, double* means) const {
  if (!has_prices() && available.empty()) return;
  for (Index a = 0; a < arms; ++a) {
    if (!unit_cost.empty()) means[a] = std::max(means[a], 0.0);
    means[a] = is_available(i, a) ? value_of(i, a) * means[a] - cost_of(i, a) / unit
                                  : detail::kUnavailable;
  }
}

IVBANDIT_INLINE Rounds Rounds::segment(Index first, Index count) const {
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
          cut(unit_cost, 1),
          cut(context_pairs, 1),
          item_keys};
}

IVBANDIT_INLINE Log Log::segment(Index first, Index count) const {
  const auto cut = [&](MatrixView table) {
    return table.cols() > 0 ? table.middle_rows(first, count) : MatrixView(nullptr, count, 0);
  };
  return {cut(contexts),
          cut(actions_taken),
          rewards.segment(first, count),
          cut(instruments),
          context_pairs.rows() > 0 ? cut(context_pairs) : MatrixView(),
          cut(item_keys)};
}

IVBANDIT_INLINE RowMatrix Log::inputs() const {
  RowMatrix X(rewards.size(), contexts.cols() + actions_taken.cols());
  if (contexts.cols() > 0) X.leftCols(contexts.cols()) = contexts.matrix();
  X.rightCols(actions_taken.cols()) = actions_taken.matrix();
  return X;
}

IVBANDIT_INLINE void PastRounds::append(const Log& log) {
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

IVBANDIT_INLINE PastRounds PastRounds::of(const Log& log, const std::vector<Index>& rows) {
  const auto picked = [&](MatrixView table) {
    if (table.cols() == 0) return RowMatrix(detail::length(rows), 0);
    return RowMatrix(table.matrix()(rows, Eigen::indexing::all));
  };
  return {picked(log.contexts), picked(log.actions_taken), log.rewards.vector()(rows),
          picked(log.instruments)};
}

namespace detail {

IVBANDIT_INLINE Layout Layout::of(const Log& log) {
  const Span<double> taken = log.actions_taken.values();
  const auto is_flag = [](double action) { return action == 0 || action == 1; };
  return {log.contexts.cols(),
          log.actions_taken.cols(),
          log.instruments.cols(),
          false,
          log.actions_taken.cols() == 1 && !std::all_of(taken.begin(), taken.end(), is_flag),
          log.context_pairs.rows() > 0};
}

IVBANDIT_INLINE void Layout::require_instruments(const Layout& given, Index arms) const {
  require_width("instrument", instrument, given.instrument);
  require(arms == 1 || given.instruments_by_arm == instruments_by_arm,
          "earlier rounds had one instrument for each ", instruments_by_arm ? "arm" : "round",
          ", and this one does not");
}

IVBANDIT_INLINE void Layout::require_width(const char* name, Index expected, Index given) {
  require(given == expected, name, " has ", given, " columns, but it had ", expected,
          " when the policy first saw it");
}

inline void check_keys(MatrixView context_pairs, Index rounds, MatrixView item_keys, Index arms,
                       Index columns) {
  bool sound = (context_pairs.empty() || context_pairs.rows() == rounds) &&
               (item_keys.empty() || item_keys.rows() == arms) &&
               Menu::are_sound(item_keys, columns);
  for (Index i = 0; i < context_pairs.rows() && sound; ++i)
    sound = Pairs::are_sound(context_pairs.row(i));
  require(sound, "the keys do not belong to these records");
  require_finite(context_pairs, "context");
  require_finite(item_keys, "actions");
}

IVBANDIT_INLINE void check_rounds(const Rounds& rounds, const Largest& largest) {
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

  if (!rounds.context_pairs.empty() || !rounds.item_keys.empty())
    check_keys(rounds.context_pairs, n, rounds.item_keys, K, rounds.action_columns());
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

IVBANDIT_INLINE void check_log(const Log& log, const Largest& largest) {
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
  check_keys(log.context_pairs, n, log.item_keys, n, log.actions_taken.cols());
}

IVBANDIT_INLINE void write_inputs(const Rounds& rounds, MatrixOut out) {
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

IVBANDIT_INLINE Matrix inputs_of(const Rounds& rounds) {
  Matrix X(rounds.size * rounds.arms, Layout::of(rounds).inputs());
  write_inputs(rounds, X);
  return X;
}

}  // namespace detail

}  // namespace ivbandit
