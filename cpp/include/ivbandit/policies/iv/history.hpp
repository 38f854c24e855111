// The latest rewarded rounds, raw, from which sums can be made anew when the features change.
#pragma once

#include <utility>
#include <vector>

#include "ivbandit/policies/round_log.hpp"

namespace ivbandit::detail {

struct RewardedRound : PlayedRound {
  Index taken = 0;
  double reward = 0;
};

// Two halves: when the newer is full, the older is dropped. So memory stays bounded.
class History {
 public:
  History() = default;
  explicit History(const Layout& layout) : older_{RoundLog(layout), {}, {}}, newer_(older_) {}

  Index size() const { return older_.rounds.size() + newer_.rounds.size(); }
  bool complete() const { return complete_; }

  // Whether the next round would push old ones out.
  bool full() const { return older_.rounds.size() > 0 && newer_.full(); }

  void add(const PlayedRound& round, Index taken, double reward) {
    if (newer_.full()) {
      complete_ = older_.rounds.size() == 0;
      std::swap(older_, newer_);
      newer_.rounds.clear();
      newer_.taken.clear();
      newer_.rewards.clear();
    }
    newer_.rounds.add(round);
    newer_.taken.push_back(taken);
    newer_.rewards.push_back(reward);
  }

  // Oldest first.
  RewardedRound operator[](Index i) const {
    const Half& half = i < older_.rounds.size() ? older_ : newer_;
    const Index at = i < older_.rounds.size() ? i : i - older_.rounds.size();
    return {half.rounds[at], half.taken[at], half.rewards[at]};
  }

  void serialize(Archive& archive) {
    const Layout expected = newer_.rounds.layout();
    archive(complete_);
    for (Half* half : {&older_, &newer_}) {
      archive(half->rounds, half->taken, half->rewards);
      archive.check(half->rounds.layout() == expected &&
                    half->rounds.size() == length(half->taken) &&
                    half->taken.size() == half->rewards.size());
    }
    for (Index i = 0; i < size(); ++i)
      archive.check((*this)[i].taken >= 0 && (*this)[i].taken < (*this)[i].actions.rows());
  }

 private:
  struct Half {
    RoundLog rounds;
    std::vector<Index> taken;
    std::vector<double> rewards;

    bool full() const { return rounds.size() >= kRounds || rounds.stored() >= kNumbers; }
  };

  static constexpr Index kRounds = 8'192;
  static constexpr Index kNumbers = 4'194'304;

  Half older_;
  Half newer_;
  bool complete_ = true;
};

}  // namespace ivbandit::detail
