// Records and named items come as wide rows, with room for fields and names to come. This knows
// which columns of [context, action] have ever been set, so that the spare ones can cost nothing.
#pragma once

#include <algorithm>
#include <vector>

#include "ivbandit/data/round_store.hpp"
#include "ivbandit/linalg/picks.hpp"

namespace ivbandit::detail {

class UsedColumns {
 public:
  // So few columns are all read from the start, which costs less than new features for each.
  static constexpr Index kFewColumns = 64;

  explicit UsedColumns(Index columns = 0) : columns_(columns) {
    if (columns > kFewColumns) spare_ = Picks().run(0, columns);
  }

  static UsedColumns of(MatrixView table) {
    UsedColumns result(table.cols());
    result.note(table);
    return result;
  }

  // It only ever falls.
  Index spare() const { return length(spare_); }

  // Rising. Empty stands for all.
  Picks picks() const {
    const Picks all = Picks().run(0, spare_.empty() ? 0 : columns_);
    Picks used;
    std::set_difference(all.begin(), all.end(), spare_.begin(), spare_.end(),
                        std::back_inserter(used));
    return used;
  }

  void note(MatrixView table) {
    for (Index i = 0; i < table.rows() && !spare_.empty(); ++i) note(table.row(i), 0);
  }

  // Every arm on offer counts.
  void note(const PlayedRound& round) {
    note(round.context, 0);
    for (Index a = 0; a < round.arms() && !spare_.empty(); ++a)
      note(round.actions[a], round.context.size());
  }

 private:
  friend struct Stored<UsedColumns>;

  void note(Span<double> values, Index first) {
    const auto begin = std::lower_bound(spare_.begin(), spare_.end(), first);
    const auto end = std::lower_bound(begin, spare_.end(), first + values.size());
    spare_.erase(std::remove_if(begin, end, [&](Index j) { return values[j - first] != 0; }), end);
  }

  Index columns_;
  std::vector<Index> spare_;  // Rising.
};

}  // namespace ivbandit::detail
