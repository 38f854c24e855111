// The books of a policy: ids, open decisions, the random draw, and one record for each event.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "ivbandit/base/execution.hpp"
#include "ivbandit/policies/decisions.hpp"
#include "ivbandit/policies/draw.hpp"
#include "ivbandit/policies/options.hpp"
#include "ivbandit/policies/pending.hpp"

namespace ivbandit::detail {

// The kRewarded events, in order, are all that a learner is told of live rounds.
struct Event {
  enum class Kind : std::uint8_t { kChosen, kRewarded, kExpired };

  Kind kind = Kind::kChosen;
  Index id = 0;
  RewardedRound round;  // It lasts for the call only, and has a reward only if kRewarded.
};
using EventSink = std::function<void(const Event&)>;

class Ledger {
 public:
  Ledger(const PolicyOptions& options, double largest_reward);

  void start(const Layout& layout) {
    const Index skipped = issued();
    pending_ = Pending(layout);
    pending_.skip(skipped);
  }
  // For a copy that goes its own way. It has no open decisions, and tells nobody of its events.
  void branch(std::uint64_t seed) {
    random_ = Random(seed);
    pending_.withdraw(0);
    sink_ = {};
  }
  void set_sink(EventSink sink) { sink_ = std::move(sink); }

  Index issued() const { return pending_.issued(); }
  Index observed() const { return observed_; }
  Index open() const { return pending_.size(); }
  Index expired() const { return pending_.expired(); }
  Random& random() { return random_; }
  Index longest_batch() const { return std::min(max_pending_, expire_after_); }

  Pending& pending() { return pending_; }
  const Pending& pending() const { return pending_; }

  // For round i.  lots: (n, K), the chances of the arms.
  Draw draw_from(const Rounds& rounds, Index i, const double* lots) {
    return Draw::of(rounds, i, {lots + i * rounds.arms, rounds.arms}, random_);
  }

  // Counts decisions and rewards of which no books are kept.
  void count_unbooked(Index decisions, Index rewards) {
    pending_.skip(decisions);
    observed_ += rewards;
  }

  // What the last call of `issue` drew, if its rounds had intervals.
  const IntervalDecisions& drawn_actions() const { return drawn_actions_; }

  // Draws an arm for each round, and opens its decision. `lots` is (n, K), like the probabilities
  // in `decisions`. Old decisions may then expire, and learn(round) is given those that earn the
  // default reward.
  template <typename Learn>
  void issue(const Rounds& rounds, const double* lots, Decisions& decisions, const Learn& learn) {
    const Index K = rounds.arms;
    decisions.first_id = issued();
    decisions.arms.resize(rounds.size);
    drawn_actions_.first_id = issued();
    drawn_actions_.actions.clear();
    drawn_actions_.densities.clear();
    for (Index i = 0; i < rounds.size; ++i) {
      const Span<double> probabilities(&decisions.probabilities[i * K], K);
      const Draw draw = draw_from(rounds, i, lots);
      const PlayedRound round = draw.played(rounds, i, probabilities);
      decisions.arms[i] = draw.arm;
      if (!rounds.interval.empty()) {
        drawn_actions_.actions.push_back(draw.within[0]);
        drawn_actions_.densities.push_back(draw.density);
      }
      book(round, i > 0 && rounds.share_actions() && rounds.interval.empty());
    }
    expire(learn);
  }

  // The same for the places of a slate, which have been drawn.
  template <typename Learn>
  void issue(const Rounds& round, const std::vector<Proposal>& places, const Learn& learn) {
    for (const Proposal& made : places)
      book(made.draw.played(round, 0, made.probabilities), made.draw.place.index > 0);
    expire(learn);
  }

  // Counts a decision that was made elsewhere, with its reward. The round must have been checked.
  template <typename Learn>
  void adopt(const RewardedRound& round, const Learn& learn) {
    credit(issued(), round, learn);
    pending_.skip(1);
  }

  // Checks a batch of rewards, and calls check(id, round) for each. `taken` may be empty.
  template <typename Check>
  void inspect(Span<Index> ids, Span<double> rewards, Span<Index> taken, const Check& check) {
    require(rewards.size() == ids.size(), "got ", ids.size(), " ids but ", rewards.size(),
            " rewards");
    require(taken.empty() || taken.size() == ids.size(), "got ", ids.size(), " ids but ",
            taken.size(), " arms taken");
    require_finite(rewards, "reward", largest_reward_);
    slots_.resize(ids.size());
    for (Index i = 0; i < ids.size(); ++i) {
      slots_[i] = pending_.slot_of(ids[i]);
      const RewardedRound round = rewarded(i, rewards, taken);
      check_taken(round, !taken.empty());
      require_whole_slate(ids, i, round.place);
      check(ids[i], round);
    }
    require_distinct(ids);
  }

  static void check_taken(const RewardedRound& round, bool names_taken);

  // Calls learn(round) for each reward of the batch that was just inspected. If the execution is
  // stopped, the rows before that point count.
  template <typename Learn>
  void settle(Span<Index> ids, Span<double> rewards, Span<Index> taken, const Execution& execution,
              const Learn& learn) {
    constexpr Index kRowsACheckpoint = 8;  // A checkpoint costs about as much as a cheap row.
    for (Index i = 0; i < ids.size(); ++i) {
      if ((i + 1) % kRowsACheckpoint == 0) execution.checkpoint();
      credit(ids[i], rewarded(i, rewards, taken), learn);
      pending_.close(slots_[i]);
    }
    pending_.tidy();
  }

 private:
  friend struct Stored<Ledger>;

  RewardedRound rewarded(Index i, Span<double> rewards, Span<Index> taken) const {
    RewardedRound round{pending_[slots_[i]], 0, rewards[i]};
    round.taken = taken.empty() ? round.chosen : taken[i];
    return round;
  }

  template <typename Learn>
  void credit(Index id, const RewardedRound& round, const Learn& learn) {
    learn(round);
    ++observed_;
    if (sink_) sink_({Event::Kind::kRewarded, id, round});
  }

  void book(const PlayedRound& round, bool same_menu) {
    pending_.add(round, same_menu);
    if (sink_) sink_({Event::Kind::kChosen, issued() - 1, {round}});
  }

  template <typename Learn>
  void expire(const Learn& learn) {
    pending_.expire(max_pending_, expire_after_, [&](Index id, const PlayedRound& round) {
      if (sink_) sink_({Event::Kind::kExpired, id, {round}});
      if (default_reward_) credit(id, {round, round.chosen, *default_reward_}, learn);
    });
  }

  // Its places must stand side by side in a batch.
  static void require_whole_slate(Span<Index> ids, Index i, const Place& place) {
    if (place.count <= 1) return;
    const bool follows = place.index == 0 || (i > 0 && ids[i - 1] == ids[i] - 1);
    const bool leads =
        place.index + 1 == place.count || (i + 1 < ids.size() && ids[i + 1] == ids[i] + 1);
    require(follows && leads, "decision ", ids[i] - place.index, " is a slate of ", place.count,
            ", and takes a reward for each place");
  }

  static void require_distinct(Span<Index> ids);

  Index max_pending_;
  Index expire_after_;
  std::optional<double> default_reward_;
  double largest_reward_;
  Random random_;
  Pending pending_;
  Index observed_ = 0;
  EventSink sink_;
  // Working memory.
  std::vector<Index> slots_;
  IntervalDecisions drawn_actions_;
};

}  // namespace ivbandit::detail
