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
  // What records hold beyond those columns: (n, any) and (K, any). choose_item fills them in.
  MatrixView context_pairs = {}, item_keys = {};

  // A single round.  actions: (K, da).  instrument: one row, or one for each arm.
  static Rounds one(MatrixView context, MatrixView actions, MatrixView instrument = {}) {
    return {1, actions.rows(), context, actions, instrument, instrument.rows() > 1, {}, {}};
  }

  Span<double> context(Index i) const { return contexts.row(i); }
  MatrixView actions_of(Index i) const {
    return actions.middle_rows(share_actions() ? 0 : i * arms, arms);
  }
  detail::Menu menu(Index i) const {
    if (one_hot_columns > 0) return detail::Menu::numbered(arms, one_hot_columns);
    return detail::Menu(actions_of(i)).of_items(item_keys);
  }
  detail::Pairs pairs(Index i) const {
    return context_pairs.empty() ? detail::Pairs() : detail::Pairs(context_pairs.row(i));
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
  void apply_prices(Index i, double unit, double* means) const;
  Rounds segment(Index first, Index count) const;
};

// n past rounds in which the actions may have followed the hidden variable.
struct Log {
  MatrixView contexts;                            // (n, dc), optional.
  MatrixView actions_taken;                       // (n, da): those taken.
  Span<double> rewards;                           // (n)
  MatrixView instruments;                         // (n, dz), optional.
  MatrixView context_pairs = {}, item_keys = {};  // As in Rounds, with n rows each.

  Log segment(Index first, Index count) const;

  // [context, action]: (n, dc + da).
  RowMatrix inputs() const;
};

// A log that owns its rows.
struct PastRounds {
  RowMatrix contexts;
  RowMatrix actions;
  Vector rewards;
  RowMatrix instruments;

  Log view() const { return {contexts, actions, rewards, instruments}; }

  // Its tables must be as wide as those so far.
  void append(const Log& log);

  // These rows of a log.
  static PastRounds of(const Log& log, const std::vector<Index>& rows);
};

namespace detail {

// The widths of a policy's inputs, which its first round fixes.
struct Layout {
  Index context = 0;
  Index action = 0;
  Index instrument = 0;
  bool instruments_by_arm = false;
  bool dose = false;  // Whether the action is one number on a scale, such as a price.
  bool has_records =
      false;  // Whether the context has spare columns, for fields and categories to come.

  static Layout of(const Rounds& rounds) {
    return {rounds.contexts.cols(),
            rounds.action_columns(),
            rounds.instruments.cols(),
            rounds.instruments_by_arm,
            rounds.action_columns() == 1 && (rounds.has_prices() || !rounds.interval.empty()),
            rounds.context_pairs.rows() > 0};
  }

  static Layout of(const Log& log);

  Index inputs() const { return context + action; }
  Index instrument_rows(Index arms) const { return instruments_by_arm ? arms : 1; }

  void require_inputs(const Layout& given) const {
    require_width("context", context, given.context);
    require_width("actions", action, given.action);
  }

  void require_instruments(const Layout& given, Index arms) const;

 private:
  static void require_width(const char* name, Index expected, Index given);
};

// The sizes beyond which a policy's arithmetic would overflow.
struct Largest {
  double input = kLargestValue;
  double instrument = kLargestValue;
  double reward = kLargestValue;
};

void check_rounds(const Rounds& rounds, const Largest& largest);
void check_log(const Log& log, const Largest& largest);

// Writes [context, action] for every arm of every round.  out: (n K, dc + da), round by round.
void write_inputs(const Rounds& rounds, MatrixOut out);
Matrix inputs_of(const Rounds& rounds);

}  // namespace detail
}  // namespace ivbandit
