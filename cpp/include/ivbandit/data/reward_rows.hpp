// Rewarded rounds as the rows of a regression on what was seen and on which arm was played.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "ivbandit/data/reward_summary.hpp"
#include "ivbandit/data/round_store.hpp"

namespace ivbandit::detail {

// Which instruments join the regression. What a round shows is [context, its instrument], and what
// an arm shows is [action, its instrument].
struct InputLayout {
  Layout layout;
  bool reads_instruments = false;

  bool by_arm() const { return reads_instruments && layout.instruments_by_arm; }
  bool by_round() const { return reads_instruments && !layout.instruments_by_arm; }
  bool dose() const { return layout.dose && !by_arm(); }
  Index round_columns() const { return layout.context + (by_round() ? layout.instrument : 0); }
  Index arm_columns() const { return layout.action + (by_arm() ? layout.instrument : 0); }

  void append_round(const PlayedRound& round, Tape& out) const {
    out.append(round.context, by_round() ? round.instrument(0) : Span<double>());
  }
  void append_arm(const PlayedRound& round, Index arm, Tape& out) const {
    out.append(round.actions[arm], by_arm() ? round.instrument(arm) : Span<double>());
  }
  ArmKey key(const PlayedRound& round, Index arm) const {
    if (!by_arm()) return round.actions.key(arm);
    return hashed_key(Hash().add_all(round.actions[arm]).add_all(round.instrument(arm)));
  }
};

// Row i of a log, as a round that offered just the arm taken and had no instrument.
PlayedRound round_of(const Log& log, Index i);

// What each arm shows, by its key. A numbered arm takes no room for its columns.
class Catalogue {
 public:
  explicit Catalogue(Index columns = 0) : columns_(columns) {}

  Index size() const { return length(arms_); }
  bool has(ArmKey key) const { return arms_.count(key) > 0; }
  bool all_numbered() const { return arms_.empty() || is_numbered(arms_.begin()->first); }

  ArmKey add(const InputLayout& inputs, const PlayedRound& round, Index arm);

  void add_numbered(ArmKey key) {
    require_between<Index>(key, 0, columns_ - 1, "an arm's number");
    arms_.try_emplace(key);
  }

  Span<double> operator[](ArmKey key) const {
    return is_numbered(key) ? one_hot_row(key, columns_) : Span<double>(arms_.at(key));
  }

  RowMatrix rows(const std::vector<ArmKey>& keys) const;

  // Up to `count` of the arms. Keys are hashes, so their order is as good as random.
  RowMatrix sample(Index count) const;

  void keep_only(const std::set<ArmKey>& keys) {
    for (auto arm = arms_.begin(); arm != arms_.end();)
      arm = keys.count(arm->first) > 0 ? std::next(arm) : arms_.erase(arm);
  }

 private:
  friend struct Stored<Catalogue>;

  Index columns_;
  std::map<ArmKey, std::vector<double>> arms_;
};

// Points are [what the round showed, the arm's key]. Rounds with the same point share a row, so a
// problem with few distinct rounds never outgrows its rows. The oldest come first.
class RewardRows {
 public:
  explicit RewardRows(Index round_columns = 0) : points_(round_columns + 1) {}

  Index size() const { return points_.size(); }
  MatrixView points() const { return points_.view(); }
  Span<double> shown(Index i) const { return points().row(i).segment(0, points_.columns() - 1); }
  ArmKey key(Index i) const { return static_cast<ArmKey>(points()(i, points_.columns() - 1)); }
  const RewardSummary& rewards(Index i) const { return rewards_[i]; }

  // What the rounds of these rows showed.
  RowMatrix shown(const std::vector<Index>& rows) const;
  std::vector<ArmKey> keys(const std::vector<Index>& rows) const;

  void add(Span<double> point, double reward, double weight) {
    const Index row = points_.intern(point);
    rewards_.resize(size());
    rewards_[row].add(reward, weight);
  }

  void append(Span<double> point, const RewardSummary& rewards) {
    points_.append(point);
    rewards_.push_back(rewards);
  }

  void append(const RewardRows& from, Span<Index> rows) {
    for (const Index i : rows) append(from.points().row(i), from.rewards_[i]);
  }

  RewardRows picked(Span<Index> rows) const {
    RewardRows result(points_.columns() - 1);
    result.append(*this, rows);
    return result;
  }

  void discount(double factor);

 private:
  friend struct Stored<RewardRows>;

  RowStore points_;
  std::vector<RewardSummary> rewards_;
};

}  // namespace ivbandit::detail
