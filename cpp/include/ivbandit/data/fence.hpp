// Keeps one mistyped reward from a learner, and lets a real jackpot through.
//
// A reward that lies many times the range of all others beyond them is held back. It is released
// once the range has grown towards it, or once it has two more like it for company.
#pragma once

#include <utility>
#include <vector>

#include "ivbandit/data/history.hpp"
#include "ivbandit/data/reward_summary.hpp"

namespace ivbandit::detail {

// The range of the rewards that are believed.
struct BelievedRange : RewardRange {
  static constexpr double kReach = 10;  // In ranges. Heavy tails seldom jump further at once.
  static constexpr Index kCompany = 3;

  // While all rewards are equal, any other is out of reach: it might be the wild one.
  bool reaches(double reward) const {
    const double reach = kReach * (high - low);
    return low > high || (reward >= low - reach && reward <= high + reach);
  }

  // Extends the range by all of these rewards that it can believe, and returns the others.
  std::vector<double> absorb(std::vector<double> rewards);
};

class Fence {
 public:
  // The first rewards have no range to be judged by. They pass, and are judged together afterwards.
  static constexpr Index kFirstRewards = 16;

  void start(const Layout& layout) { rounds_ = History(layout); }

  // What a learner must do with a round.
  enum class Verdict : std::uint8_t {
    kLearn,    // Learn it.
    kHold,     // Nothing.
    kRelease,  // Learn the rounds that `release` gives, which may include this one.
    kRestart,  // Forget every round so far, and then do the same.
  };

  // Whether a reward needs no judgement. It must then be recorded once it has been learnt.
  bool passes(double reward) const {
    return first_rewards_ == kFirstRewards &&
           (rounds_.size() == 0 ? range_.reaches(reward) : believes(reward));
  }
  void record(double reward) { range_.extend(reward); }

  Verdict judge(const RewardedRound& round);

  // Calls learn(round) for each held round that is now believed, and hold(round) for the others.
  template <typename Learn, typename Hold>
  void release(const Learn& learn, const Hold& hold) {
    const History all = std::exchange(rounds_, History(rounds_.layout()));
    for (Index i = 0; i < all.size(); ++i) {
      if (believes(all[i].reward)) learn(all[i]);
    }
    for (Index i = 0; i < all.size(); ++i) {
      if (believes(all[i].reward)) continue;
      rounds_.add(all[i]);
      hold(all[i]);
    }
  }

  // A log's rows cannot wait for company, so its wild rewards become the nearest believed ones.
  // Whether that happened to any is returned. What was learnt before a log is never taken back.
  // So many `earlier` rewards came before it.
  bool screen_log(std::vector<double>& rewards, double earlier);

  void believe(const RewardRange& screened) {
    range_.extend(screened.low);
    range_.extend(screened.high);
  }

  // For a learner that has had rewards which this fence never saw.
  void forbid_restart() { may_restart_ = false; }

  bool holds_any() const { return rounds_.size() > 0; }
  bool lies_above(double reward) const { return reward > range_.high; }
  bool has_spread() const { return range_.high > range_.low; }

 private:
  friend struct Stored<Fence>;

  bool believes(double reward) const { return reward >= range_.low && reward <= range_.high; }

  std::vector<double> held() const {
    std::vector<double> rewards(rounds_.size());
    for (Index i = 0; i < rounds_.size(); ++i) rewards[i] = rounds_[i].reward;
    return rewards;
  }

  Verdict judge_early(const RewardedRound& round);

  BelievedRange range_;
  History rounds_;  // The first ones until they are judged, and then those that are held.
  Index first_rewards_ = 0;
  bool may_restart_ = true;
};

}  // namespace ivbandit::detail
