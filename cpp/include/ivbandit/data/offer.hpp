// Spells out intervals and margins as plain arms and values, which any explorer can choose among.
#pragma once

#include "ivbandit/data/reward_summary.hpp"
#include "ivbandit/data/rounds.hpp"

namespace ivbandit::detail {

// It holds working memory only.
class Offer {
 public:
  // Checks the rounds. The result lasts until the next call. `seen` tells of the rewards so far.
  const Rounds& of(const Rounds& given, const Largest& largest, const RewardSigns& seen,
                   Index cells = Cells::kUsual);

 private:
  void require_shape(MatrixView table, Index columns, const char* name) const;
  void check_unit_cost() const;
  static void require_above(double highest, double cost);
  void list_cells(Index count);

  // The rows that a table by arm needs.
  Index distinct_rounds() const;
  void list_margins();

  // Whether mean rewards cannot be negative, whatever a model predicts: no reward has been, or the
  // actions are prices and only noise has made some so.
  bool sells_units(const RewardSigns& seen) const;

  // An arm with a negative value is then worse than any with a positive one that costs no more.
  void rule_out_losses();

  Rounds rounds_;
  RowMatrix actions_, value_, available_;
};

}  // namespace ivbandit::detail
