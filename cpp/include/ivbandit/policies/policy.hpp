// A policy is a learner, an explorer, a ledger and a schedule. Each public one is a recipe for
// those.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "ivbandit/data/reward_trace.hpp"
#include "ivbandit/data/schema.hpp"
#include "ivbandit/policies/assumption_watch.hpp"
#include "ivbandit/policies/ledger.hpp"
#include "ivbandit/policies/schedule.hpp"
#include "ivbandit/policies/snapshot.hpp"

namespace ivbandit {

namespace detail {

struct Recipe {
  AnyLearner learner;
  Explorers explorers;
  Schedule schedule = Schedule::doubling();
};

// An epoch ends whenever the rewards have grown by a tenth. The half-life must have been checked.
Schedule refit_schedule(double half_life);

}  // namespace detail

// The loop is:
//
//   before_choosing(round);   choose(round);   ...   observe(id, reward);   after_observing();
//
// The first and the last end an epoch when the schedule asks for it, which is when a policy refits.
// A call that rejects its input changes nothing. Any threads may call const methods at once, and
// the others need the policy to themselves.
class Policy {
 public:
  Policy(Policy&& other) noexcept;
  Policy& operator=(const Policy& other);
  Policy& operator=(Policy&& other) noexcept;
  virtual ~Policy();

  // A policy with the same settings and another seed, which has seen nothing.
  virtual std::unique_ptr<Policy> fresh(std::uint64_t seed) const = 0;
  // The same, but it knows all that this one has learnt. It has no open decisions and no handlers.
  virtual std::unique_ptr<Policy> branch(std::uint64_t seed) const = 0;
  virtual const PolicyOptions& options() const = 0;

  // Throws what choose would throw.
  void check(const Rounds& rounds) const;

  // context: (dc), or {}.  actions: (K, da).  instrument: one row, one for each arm, or {}.
  Decision choose(MatrixView context, MatrixView actions, MatrixView instrument = {});

  // For one round that has values, or arms that are not available.
  Decision choose(const Rounds& round);

  // Chooses among named items. New fields, categories and items may come at any time. It ends a due
  // epoch itself.
  Decision choose_item(const Fields& context, const std::vector<Item>& items);

  // Chooses k different arms for one round. Each place counts as a decision.
  Slate choose_slate(const Rounds& round, Index k);
  // The same among named items. It ends a due epoch itself.
  Slate choose_items(const Fields& context, const std::vector<Item>& items, Index k);

  // Draws an action from an interval. With a margin it is a price, and never one below cost. It
  // ends a due epoch itself.
  IntervalDecision choose(MatrixView context, const Interval& actions,
                          std::optional<Margin> value = {});

  // For one round that has an interval.
  IntervalDecision choose_action(const Rounds& round);

  // The action whose f looks best. It draws nothing, and opens no decision.
  Recommendation best(const Rounds& round) const;
  Recommendation best(MatrixView context, const Interval& actions,
                      std::optional<Margin> value = {}) const;

  // No epoch ends within the batch. Reusing `decisions` from call to call avoids allocation.
  void choose_batch(const Rounds& rounds, Decisions& decisions, const Execution& execution = {});
  void choose_batch(const Rounds& rounds, IntervalDecisions& decisions,
                    const Execution& execution = {});

  // Rewards may come late and in any order. `taken` is the arm really taken, if it differs.
  void observe(Index id, double reward, std::optional<Index> taken = {});

  // A reward for each place.
  void observe_slate(Index id, Span<double> rewards);

  // If one row is bad, none counts. If the execution is stopped, the rows before that point do.
  void observe_batch(Span<Index> ids, Span<double> rewards, Span<Index> taken = {},
                     const Execution& execution = {});

  // Learns from a log, and makes the epoch due. Its instruments need not be those of live rounds.
  void warm_start(const Log& log, const Execution& execution = {});

  // The estimate of f for each arm: (K).
  Vector predict(MatrixView context, MatrixView actions) const;

  // (n, K). Instruments, values and availability play no part.
  RowMatrix predict_batch(const Rounds& rounds, const Execution& execution = {}) const;

  // The same, with standard errors.
  Predictions predict_with_std(const Rounds& rounds, const Execution& execution = {}) const;

  // The probabilities that choose would use, (n, K) row-major, without making any decision.
  void probabilities(const Rounds& rounds, std::vector<double>& out,
                     const Execution& execution = {}) const;

  // What the policy believes now, for other threads to score with while it goes on learning.
  Snapshot snapshot() const;

  // Ends a due epoch, unless the rounds are bad. Returns how many of them fit in the epoch.
  Index before_choosing(const Rounds& rounds, const Execution& execution = {});

  // Ends a due epoch at once, to keep predictions current, unless late rewards may still join it.
  void after_observing(const Execution& execution = {});

  // Rounds until the epoch is due, if each gets its reward at once.
  Index rounds_left() const { return std::max<Index>(epoch_end_ - clock(), 0); }
  bool epoch_due() const { return rounds_left() == 0; }
  // Due, and with no late reward that could still join it.
  bool epoch_complete() const { return epoch_due() && (counts_rewards() || pending() == 0); }
  // Whether the schedule counts rewards. Otherwise it counts decisions, as DIV-ELS does.
  bool counts_rewards() const { return learners() != nullptr; }
  // Whether every reward changes the next decision, so that batches cost regret.
  bool learns_every_round() const;

  // The whole refit happens now. One that the two calls above start may be spread over some
  // rewards.
  void end_epoch(const Execution& execution = {}) { turn_epoch(false, execution); }

  Index epoch() const { return epoch_; }  // From 1.
  Index rounds() const { return ledger_.issued(); }
  Index observed() const { return ledger_.observed(); }
  Index pending() const { return ledger_.open(); }
  Index expired() const { return ledger_.expired(); }
  // The changes in the world that it has noticed, oldest first. It keeps the latest thousand.
  std::vector<Change> changes() const {
    return learners() != nullptr ? learners()->changes() : std::vector<Change>();
  }
  // The rewards after which an old one now counts half.
  double current_half_life() const {
    return learners() != nullptr ? learners()->settings().half_life : kInfinity;
  }
  // How much each place of its slates is seen, beside the first.
  std::vector<double> exposure() const { return chooser_.exposure.all_seen(); }
  // Values in records that were missing, or had no column when they came.
  Index unfamiliar() const { return chooser_.vocabulary.unfamiliar; }
  Index longest_batch() const { return ledger_.longest_batch(); }
  Index instrument_columns() const { return chooser_.playing ? chooser_.layout->instrument : 0; }
  Index action_columns() const { return chooser_.action_columns(); }

  // Saved with the policy. Records are read by its columns.
  Schema& schema() { return schema_; }
  const Schema& schema() const { return schema_; }

  // The handler is told, once, if the data contradict an assumption of the policy. They are tested
  // each time that the rewards have doubled, as an epoch ends. It is not saved.
  void on_warning(WarningHandler handler);

  // Told of every reward, default ones included. It must not throw, and is not saved.
  // Decisions from intervals go to `interval_log`, if there is one.
  void log_decisions(DecisionLog decision_log, IntervalLog interval_log = {});
  // The same for every event of the ledger, in place of a decision log.
  void record_events(detail::EventSink sink);

 protected:
  Policy(const PolicyOptions& options, detail::Recipe recipe);
  Policy(const Policy& other);

  // A log that has not been fitted yet makes the first epoch due.
  bool has_learnt() const { return observed() > 0 || epoch_ > 1 || epoch_due(); }
  void learn_from(const Policy& teacher, std::uint64_t seed);

  // Null for DIV-ELS and the baselines.
  const detail::Learners* learners() const;
  detail::Beliefs beliefs() const { return detail::beliefs_of(learner_); }
  const detail::Posterior& posterior() const { return *beliefs().effects; }
  const detail::Chooser& chooser() const { return chooser_; }

 private:
  friend struct detail::Stored<Policy>;
  friend struct detail::Backstage;

  // The chooser, whose records have the schema's columns if there are any.
  detail::Chooser reading_schema() const;

  detail::Turn turn() const { return {rounds(), pending()}; }
  Index clock() const { return counts_rewards() ? observed() : rounds(); }

  const Rounds& checked(const Rounds& shown, detail::Offer& offer) const;
  void decide(const Rounds& shown, Decisions& decisions, const Execution& execution);
  // For checked rounds. Returns the table that their arms are to be drawn from.
  const double* assign(const Rounds& rounds, Index waiting, std::vector<double>& probabilities,
                       const Execution& execution);

  template <typename Use>
  static std::invoke_result_t<Use, Rounds> with_round(MatrixView context, const Interval& actions,
                                                      const std::optional<Margin>& value,
                                                      const Use& use) {
    const std::array<double, 2> ends{actions.low, actions.high};
    Rounds round = Rounds::one(context, {});
    round.interval = {ends.data(), 1, 2};
    if (value) round.unit_cost = {&value->unit_cost, 1, 1};
    return use(round);
  }

  void start(detail::Layout layout);
  void learn(const detail::RewardedRound& round, const Execution& execution);
  void learn_place(detail::RewardedRound round, const Execution& execution);
  // Throws unless a slate with this id is open, and has so many places.
  void require_places(Index id, Index places) const;

  // An epoch ends to the very reward where those come one by one, so that the next is soon to come.
  void end_due_epoch(const Execution& execution) { turn_epoch(clock() == epoch_end_, execution); }

  void turn_epoch(bool may_spread, const Execution& execution);
  void finish_refit(const Execution& execution);
  void count(double reward);
  void check_reward(const detail::RewardedRound& round) const;
  void require_posterior(const char* wanted) const;

  detail::AnyLearner learner_;
  detail::Chooser chooser_;
  detail::Ledger ledger_;
  Schedule schedule_;
  Index epoch_ = 1;
  Index epoch_end_;
  Schema schema_;
  detail::RewardTrace trace_;
  detail::AssumptionWatch watch_;

  // Working memory.
  Decisions latest_;
  detail::Transient<detail::Scorers> scorers_;
};

}  // namespace ivbandit
