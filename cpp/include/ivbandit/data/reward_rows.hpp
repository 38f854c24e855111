// Rewarded rounds as the rows of a regression on what was seen and on which arm was played.
#pragma once

#include <vector>

#include "ivbandit/data/catalogue.hpp"
#include "ivbandit/data/reward_summary.hpp"

namespace ivbandit::detail {

// A row has what the round showed, and the key of the arm's version in a catalogue. Rounds that
// agree in both share a row, so a problem with few distinct rounds never outgrows its rows. The
// oldest come first.
class RewardRows {
 public:
  explicit RewardRows(Index round_columns = 0) : points_(round_columns + 1) {}

  Index size() const { return points_.size(); }
  Index pair_cells() const { return pairs_.size(); }
  Span<double> fixed(Index i) const {
    return points_.view().row(i).segment(0, points_.columns() - 1);
  }
  Pairs pairs(Index i) const {
    if (i >= length(pair_ends_)) return {};
    const Index first = i == 0 ? 0 : pair_ends_[i - 1];
    return Pairs({pairs_.data() + first, pair_ends_[i] - first});
  }
  double cell(Index i, Index column) const {
    return is_keyed(column) ? cell_of(pairs(i).cells(), 0, column) : fixed(i)[column];
  }
  ArmKey version(Index i) const {
    return static_cast<ArmKey>(points_.view()(i, points_.columns() - 1));
  }
  const RewardSummary& rewards(Index i) const { return rewards_[i]; }

  // What the rounds of these rows showed.
  RowMatrix shown(const std::vector<Index>& rows) const;
  std::vector<ArmKey> versions(const std::vector<Index>& rows) const;

  // shown: the fixed columns, and then any pairs.
  void add(Span<double> shown, ArmKey version, double reward, double weight);

  void append(const RewardRows& from, Index row, const RewardSummary& rewards) {
    points_.append(from.points_.view().row(row));
    add_pairs(from.pairs(row));
    rewards_.push_back(rewards);
  }
  void append(const RewardRows& from, Span<Index> rows) {
    for (const Index i : rows) append(from, i, from.rewards_[i]);
  }

  RewardRows picked(Span<Index> rows) const {
    RewardRows result(points_.columns() - 1);
    result.append(*this, rows);
    return result;
  }

  void discount(double factor);

 private:
  friend struct Stored<RewardRows>;

  // To the last row.
  void add_pairs(Pairs pairs) {
    if (pairs.size() == 0) return;
    pair_ends_.resize(size(), pairs_.size());
    pairs_.append(pairs.cells());
    pair_ends_.back() = pairs_.size();
  }

  RowStore points_;  // [the fixed columns, the version]
  Tape pairs_;
  std::vector<Index> pair_ends_;  // Up to the last row that has any.
  std::vector<RewardSummary> rewards_;
  Tape point_;  // Working memory.
};

}  // namespace ivbandit::detail
