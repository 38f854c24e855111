// The latest rewarded rounds, from which sums can be made anew when the features change.
#pragma once

#include <utility>
#include <vector>

#include "ivbandit/data/round_store.hpp"

namespace ivbandit::detail {

// It has two halves. When the newer is full the older is dropped, so memory stays bounded.
class History {
 public:
  History() = default;
  explicit History(const Layout& layout) : older_{RoundStore(layout), {}, {}}, newer_(older_) {}

  const Layout& layout() const { return newer_.rounds.layout(); }
  Index size() const { return older_.rounds.size() + newer_.rounds.size(); }
  Index size_of_older_half() const { return older_.rounds.size(); }
  // Whether it holds every round that it was given.
  bool complete() const { return complete_; }
  // Whether the next round would push old ones out.
  bool full() const { return older_.rounds.size() > 0 && newer_.full(); }

  void add(const RewardedRound& round) {
    if (newer_.full()) {
      complete_ = complete_ && older_.rounds.size() == 0;
      std::swap(older_, newer_);
      newer_.rounds.clear();
      newer_.taken.clear();
      newer_.rewards.clear();
    }
    newer_.rounds.add(round);
    newer_.taken.push_back(round.taken);
    newer_.rewards.push_back(round.reward);
  }

  // The oldest round comes first.
  RewardedRound operator[](Index i) const {
    const Half& half = i < older_.rounds.size() ? older_ : newer_;
    const Index at = i < older_.rounds.size() ? i : i - older_.rounds.size();
    return {half.rounds[at], half.taken[at], half.rewards[at]};
  }

  // Up to `count` rows, spread over the arms on offer in the rounds from `from` on.
  // write(round, arm, out, row) writes each.
  template <typename Write>
  Matrix offered_rows(Index from, Index count, Index columns, const Write& write) const {
    Index offered = 0;
    const std::vector<Index> rounds = spread_rows(size() - from, count);
    for (const Index i : rounds) offered += (*this)[from + i].arms();
    const std::vector<Index> picks = spread_rows(offered, count);
    Matrix result(length(picks), columns);
    MatrixOut out(result);
    Index row = 0;
    Index before = 0;
    for (const Index i : rounds) {
      const RewardedRound round = (*this)[from + i];
      for (; row < length(picks) && picks[row] < before + round.arms(); ++row)
        write(round, picks[row] - before, out, row);
      before += round.arms();
    }
    return result;
  }

 private:
  friend struct Stored<History>;

  static constexpr Index kRoundsAHalf = 8'192;       // Several times what tuning reads.
  static constexpr Index kNumbersAHalf = 4'194'304;  // 32 MB, where rounds are wide.

  struct Half {
    RoundStore rounds;
    std::vector<Index> taken;
    std::vector<double> rewards;

    bool full() const {
      return rounds.size() >= kRoundsAHalf || rounds.numbers_stored() >= kNumbersAHalf;
    }
  };

  Half older_;
  Half newer_;
  bool complete_ = true;
};

}  // namespace ivbandit::detail
