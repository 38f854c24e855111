#pragma once

#include "ivbandit/data/offer.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE const Rounds& Offer::of(const Rounds& given, const Largest& largest,
                                        const RewardSigns& seen, Index cells) {
  if (given.interval.empty() && given.unit_cost.empty() && given.value.empty()) {
    check_rounds(given, largest);
    return given;
  }
  rounds_ = given;
  check_unit_cost();
  if (!given.interval.empty()) list_cells(cells);
  check_rounds(rounds_, largest);
  if (!given.unit_cost.empty()) list_margins();
  if (sells_units(seen)) rule_out_losses();
  return rounds_;
}

IVBANDIT_INLINE void Offer::require_shape(MatrixView table, Index columns, const char* name) const {
  require(table.cols() == columns && (table.rows() == 1 || table.rows() == rounds_.size), name,
          " must be given once, or once for each of ", rounds_.size, " rounds, got ", table.rows());
  require_finite(table, name);
}

IVBANDIT_INLINE void Offer::check_unit_cost() const {
  if (rounds_.unit_cost.empty()) return;
  require_shape(rounds_.unit_cost, 1, "a unit cost");
  require(rounds_.value.empty(), "give values or a margin, but not both");
}

IVBANDIT_INLINE void Offer::require_above(double highest, double cost) {
  require(highest > cost, "the unit cost ", cost, " is not below the highest price, ", highest);
}

IVBANDIT_INLINE void Offer::list_cells(Index count) {
  Rounds& rounds = rounds_;
  require_shape(rounds.interval, 2, "an interval");
  require(rounds.actions.empty() && rounds.one_hot_columns == 0,
          "give actions or an interval, but not both");
  require(rounds.value.empty() && rounds.cost.empty() && rounds.available.empty() &&
              !rounds.instruments_by_arm,
          "an interval has no arms to give values, costs, instruments or availability; for "
          "prices use a margin");
  const Index menus = std::max(rounds.interval.rows(), rounds.unit_cost.rows());
  actions_.resize(menus * count, 1);
  for (Index i = 0; i < menus; ++i) {
    const Span<double> ends = rounds.interval.row(rounds.interval.rows() == 1 ? 0 : i);
    const Interval whole(ends[0], ends[1]);
    if (!rounds.unit_cost.empty()) require_above(whole.high, rounds.unit_cost_of(i));
    const Cells cells = rounds.cells_of(i, count);
    Interval(cells.low, cells.high);  // It throws if the cost leaves next to nothing.
    for (Index k = 0; k < count; ++k) actions_(i * count + k, 0) = cells.middle(k);
  }
  rounds.arms = count;
  rounds.actions = actions_;
}

IVBANDIT_INLINE Index Offer::distinct_rounds() const {
  const bool alike =
      rounds_.share_actions() && std::max({rounds_.unit_cost.rows(), rounds_.value.rows(),
                                           rounds_.cost.rows(), rounds_.available.rows()}) <= 1;
  return alike ? 1 : rounds_.size;
}

IVBANDIT_INLINE void Offer::list_margins() {
  Rounds& rounds = rounds_;
  require(rounds.actions.cols() == 1, "a margin needs actions that are prices, in one column");
  value_.resize(distinct_rounds(), rounds.arms);
  for (Index i = 0; i < value_.rows(); ++i) {
    double highest = -kInfinity;
    for (Index a = 0; a < rounds.arms; ++a) {
      const double price = rounds.actions_of(i)(a, 0);
      value_(i, a) = price - rounds.unit_cost_of(i);
      if (rounds.is_available(i, a)) highest = std::max(highest, price);
    }
    require_above(highest, rounds.unit_cost_of(i));
  }
  rounds.value = value_;
}

IVBANDIT_INLINE bool Offer::sells_units(const RewardSigns& seen) const {
  if (rounds_.value.empty() || rounds_.value.matrix().minCoeff() > 0) return false;
  if (!rounds_.unit_cost.empty() || seen.negative == 0) return true;
  return rounds_.actions.cols() == 1 && rounds_.actions.matrix().minCoeff() >= 0 &&
         seen.are_amounts();
}

IVBANDIT_INLINE void Offer::rule_out_losses() {
  Rounds& rounds = rounds_;
  available_.resize(distinct_rounds(), rounds.arms);
  for (Index i = 0; i < available_.rows(); ++i) {
    double cheapest = kInfinity;
    for (Index a = 0; a < rounds.arms; ++a) {
      if (rounds.is_available(i, a) && rounds.value_of(i, a) > 0)
        cheapest = std::min(cheapest, rounds.cost_of(i, a));
    }
    for (Index a = 0; a < rounds.arms; ++a) {
      const bool loses = rounds.value_of(i, a) < 0 && rounds.cost_of(i, a) >= cheapest;
      available_(i, a) = rounds.is_available(i, a) && !loses ? 1 : 0;
    }
  }
  rounds.available = available_;
}

}  // namespace ivbandit::detail
