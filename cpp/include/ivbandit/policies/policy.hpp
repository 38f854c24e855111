// What every policy shares: checks, decision ids, the random draw and the epoch clock.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ivbandit/base/execution.hpp"
#include "ivbandit/data/schema.hpp"
#include "ivbandit/explore/igw.hpp"
#include "ivbandit/policies/decisions.hpp"
#include "ivbandit/policies/options.hpp"
#include "ivbandit/policies/pending.hpp"
#include "ivbandit/policies/schedule.hpp"

namespace ivbandit {

// The loop is:
//
//   if (epoch_due()) end_epoch();        choose(...);
//   observe(...);                        if (epoch_complete()) end_epoch();
//
// A call that rejects its input changes nothing. One thread at a time may use a policy.
class Policy {
 public:
  Policy(Policy&&) = default;
  Policy& operator=(const Policy&) = default;
  Policy& operator=(Policy&&) = default;
  virtual ~Policy() = default;

  // A policy with the same settings and another seed, which has seen nothing.
  virtual std::unique_ptr<Policy> fresh(std::uint64_t seed) const = 0;

  // Throws what choose would throw.
  void check(const Rounds& rounds) const {
    detail::check_rounds(rounds, largest_.input, largest_.instrument);
    detail::require(rounds.size <= longest_batch(), "a batch of ", rounds.size,
                    " rounds would expire in part, as max_pending and expire_after allow ",
                    longest_batch(), "; split it or raise them");
    detail::require(min_probability_ * static_cast<double>(rounds.arms) <= 1, "min_probability is ",
                    min_probability_, ", which is more than ", rounds.arms, " arms can each have");
    check_round(rounds);
    const auto given = detail::Layout::of(rounds);
    if (layout_) layout_->require_inputs(given);
    if (layout_ && playing_) {
      layout_->require_instruments(given, rounds.arms);
    } else {
      check_layout(given, rounds.arms);
    }
  }

  // The probabilities that choose would use, (n, K) row-major, without making any decision.
  void probabilities(const Rounds& rounds, std::vector<double>& out,
                     const Execution& execution = {}) {
    check(rounds);
    const Index K = rounds.arms;
    out.resize(rounds.size * K);
    if (rounds.size == 0) return;
    if (!playing_) adopt(detail::Layout::of(rounds));
    detail::for_blocks(rounds.size, detail::kBlockRows, [&](Index top, Index size) {
      if (rounds.actions.rows() == K &&
          assign_for_shared_arms(rounds.segment(top, size), &out[top * K]))
        return;
      detail::for_blocks(size, rounds_a_block(K), [&](Index first, Index count) {
        execution.checkpoint();
        assign_probabilities(rounds.segment(top + first, count), &out[(top + first) * K]);
      });
    });
    for (Index i = 0; i < rounds.size && min_probability_ > 0; ++i)
      raise_to_floor(rounds, i, &out[i * K]);
  }

  // context: (dc), or {}.  actions: (K, da).  instrument: one row, one for each arm, or {}.
  Decision choose(MatrixView context, MatrixView actions, MatrixView instrument = {}) {
    return choose(Rounds::one(context, actions, instrument));
  }

  // For one round that has values, or arms that are not available.
  Decision choose(const Rounds& round) {
    detail::require(round.size == 1, "choose takes one round, got ", round.size,
                    "; use choose_batch");
    choose_batch(round, latest_);
    const Index arm = latest_.arms[0];
    return {latest_.first_id, arm, latest_.probabilities[arm], latest_.probabilities};
  }

  // No epoch ends within the batch. Reusing `decisions` from call to call avoids allocation.
  void choose_batch(const Rounds& rounds, Decisions& decisions, const Execution& execution = {}) {
    const Index K = rounds.arms;
    probabilities(rounds, decisions.probabilities, execution);
    decisions.first_id = pending_.issued();
    decisions.arms.resize(rounds.size);
    for (Index i = 0; i < rounds.size; ++i) {
      const Span<double> probabilities(&decisions.probabilities[i * K], K);
      decisions.arms[i] = detail::draw_arm(probabilities, random_);
      pending_.add({rounds.context(i), rounds.actions_of(i), rounds.instruments_of(i),
                    probabilities, decisions.arms[i]},
                   i > 0 && rounds.actions.rows() == K);
    }
    pending_.expire(max_pending_, expire_after_, [&](Index id, const detail::PlayedRound& round) {
      if (default_reward_) credit(id, round, round.chosen, *default_reward_);
    });
  }

  // Rewards may come late and in any order. `taken` is the arm really taken, if it differs.
  void observe(Index id, double reward, std::optional<Index> taken = {}) {
    observe_batch({&id, 1}, {&reward, 1}, taken ? Span<Index>(&*taken, 1) : Span<Index>());
  }

  // If one row is bad, none counts. If the execution is stopped, the rows before that point do.
  void observe_batch(Span<Index> ids, Span<double> rewards, Span<Index> taken = {},
                     const Execution& execution = {}) {
    find_slots(ids, rewards, taken);
    for (Index i = 0; i < ids.size(); ++i) {
      if (i % 8 == 7) execution.checkpoint();
      const detail::PlayedRound round = pending_[slots_[i]];
      credit(ids[i], round, taken.empty() ? round.chosen : taken[i], rewards[i], execution);
      pending_.close(slots_[i]);
    }
    pending_.tidy();
  }

  // Learns from a log, and makes the epoch due. Its instruments need not be those of live rounds.
  void warm_start(const Log& log, const Execution& execution = {}) {
    detail::check_log(log, largest_.input, largest_.instrument);
    detail::require_finite(log.rewards, "rewards", largest_.reward);
    const auto given = detail::Layout::of(log);
    if (layout_) layout_->require_inputs(given);
    learn_log(log, execution);
    if (!layout_) layout_ = given;
    epoch_end_ = clock();
  }

  // The estimate of f for each arm: (K).
  Vector predict(MatrixView context, MatrixView actions) {
    return predict_batch(Rounds::one(context, actions)).transpose();
  }

  // (n, K). Instruments, values and availability play no part.
  RowMatrix predict_batch(const Rounds& rounds, const Execution& execution = {}) {
    detail::check_rounds(rounds, largest_.input, largest_.instrument);
    RowMatrix result = RowMatrix::Zero(rounds.size, rounds.arms);
    if (!layout_) return result;
    layout_->require_inputs(detail::Layout::of(rounds));
    detail::for_blocks(rounds.size, rounds_a_block(rounds.arms), [&](Index first, Index count) {
      execution.checkpoint();
      estimate(inputs_of(rounds.segment(first, count)),
               Eigen::Map<Vector>(&result(first, 0), count * rounds.arms));
    });
    return result;
  }

  // Rounds until the epoch is due, if each gets its reward at once.
  Index rounds_left() const { return std::max<Index>(epoch_end_ - clock(), 0); }
  bool epoch_due() const { return rounds_left() == 0; }

  // Due, and with no late reward that could still join it. Ending it now keeps predictions current.
  bool epoch_complete() const { return epoch_due() && (counts_rewards() || pending() == 0); }

  // Whether the schedule counts rewards. Otherwise it counts decisions.
  bool counts_rewards() const { return clock_ == Clock::kRewards; }
  // Whether every reward changes the next decision, so that batches cost regret.
  virtual bool learns_every_round() const { return false; }

  void end_epoch(const Execution& execution = {}) {
    if (layout_) refit(execution);
    ++epoch_;
    epoch_end_ = schedule_.end_after(clock());
  }

  Index epoch() const { return epoch_; }  // From 1.
  Index rounds() const { return pending_.issued(); }
  Index observed() const { return observed_; }
  Index pending() const { return pending_.size(); }
  Index expired() const { return pending_.expired(); }
  Index longest_batch() const { return std::min(max_pending_, expire_after_); }
  virtual const PolicyOptions& options() const = 0;

  // Saved with the policy, which itself makes no use of it.
  Schema& schema() { return schema_; }
  // Told of every reward, default ones included. It must not throw, and is not saved.
  void log_decisions(DecisionLog decision_log) { decision_log_ = std::move(decision_log); }
  Index instrument_columns() const { return layout_ && playing_ ? layout_->instrument : 0; }
  Index action_columns() const { return layout_ ? layout_->action : 0; }

  void serialize(detail::Archive& archive) {
    archive(random_, layout_, playing_, schema_, pending_);
    archive.counts(epoch_, epoch_end_, observed_);
    archive.check(playing_ ? layout_ && *layout_ == pending_.layout() : pending() == 0);
    if (archive.loading() && layout_ && playing_) check_layout(*layout_, 1);
    serialize_state(archive, layout_.value_or(detail::Layout()));
  }

 protected:
  enum class Clock : std::uint8_t { kDecisions, kRewards };

  // The sizes beyond which a policy's arithmetic would overflow.
  struct Largest {
    double input = detail::kLargestValue;
    double instrument = detail::kLargestValue;
    double reward = detail::kLargestValue;
  };

  Policy(const PolicyOptions& options, Schedule schedule, Clock clock, const Largest& largest)
      : schedule_(std::move(schedule)),
        clock_(clock),
        largest_(largest),
        max_pending_(options.max_pending),
        expire_after_(options.expire_after),
        default_reward_(options.default_reward),
        min_probability_(options.min_probability),
        random_(options.seed),
        epoch_end_(schedule_.end_after(0)) {
    detail::require_between<Index>(max_pending_, 1, limits::kPending, "max_pending");
    detail::require_between<Index>(expire_after_, 1, limits::kRounds, "expire_after");
    if (default_reward_)
      detail::require_finite(Span<double>(&*default_reward_, 1), "default_reward", largest.reward);
    detail::require_between(min_probability_, 0.0, 1.0, "min_probability");
  }
  Policy(const Policy&) = default;

  bool playing() const { return playing_; }

  // What fresh() returns, for a policy that is built from its options.
  template <typename Kind, typename Options>
  static std::unique_ptr<Policy> reseeded(Options options, std::uint64_t seed) {
    options.seed = seed;
    return std::make_unique<Kind>(std::move(options));
  }
  virtual bool needs_instruments_by_arm() const { return false; }
  virtual void check_round(const Rounds& /*rounds*/) const {}
  // Both are called before the first round: one may throw, the other sets up.
  virtual void check_layout(const detail::Layout& /*layout*/, Index /*arms*/) const {}
  virtual void prepare(const detail::Layout& /*layout*/) {}
  // out: (n, K), row-major.
  virtual void assign_probabilities(const Rounds& rounds, double* out) = 0;
  // The same by a shortcut, for rounds that share their actions. False if there is none.
  virtual bool assign_for_shared_arms(const Rounds& /*rounds*/, double* /*out*/) { return false; }
  // Called for every row of a batch before any is learnt.
  virtual void check_feedback(const detail::PlayedRound& /*round*/, Index /*taken*/,
                              double /*reward*/) const {}
  // May be stopped only before it has counted the reward.
  virtual void learn(const detail::PlayedRound& round, Index taken, double reward,
                     const Execution& execution) = 0;
  // Must change nothing if it throws.
  virtual void learn_log(const Log& log, const Execution& execution) = 0;
  virtual void serialize_state(detail::Archive& archive, const detail::Layout& layout) = 0;
  // Must leave the policy usable if the execution's checkpoint throws.
  virtual void refit(const Execution& execution) = 0;
  // X: (m, dc + da).  out: (m).
  virtual void estimate(const MatrixIn& X, VectorOut out) = 0;

  // [context, action] for every arm: (n K, dc + da). Valid until the next call.
  detail::Scratch::Block inputs_of(const Rounds& rounds) {
    auto X = inputs_.matrix(rounds.size * rounds.arms, detail::Layout::of(rounds).inputs());
    detail::write_inputs(rounds, X);
    return X;
  }

  // Turns estimates of f into probabilities by inverse gap weighting, in place: (n, K).
  static void weigh_gaps(const Rounds& rounds, double gamma, double* scores) {
    for (Index i = 0; i < rounds.size; ++i, scores += rounds.arms) {
      rounds.apply_values(i, scores);
      detail::inverse_gap_weights(scores, rounds.arms, gamma);
    }
  }

 private:
  // The features of this many rounds fit in the first-level cache.
  static Index rounds_a_block(Index arms) { return std::max<Index>(96 / arms, 1); }

  Index clock() const { return counts_rewards() ? observed_ : rounds(); }

  void credit(Index id, const detail::PlayedRound& round, Index taken, double reward,
              const Execution& execution = {}) {
    learn(round, taken, reward, execution);
    ++observed_;
    if (decision_log_)
      decision_log_({id, round.chosen, round.probabilities[round.chosen], reward, round.context,
                     round.instrument(round.chosen)});
  }

  // Mixes in just enough uniform play.
  void raise_to_floor(const Rounds& rounds, Index i, double* probabilities) const {
    double share = 1;
    for (Index a = 0; a < rounds.arms; ++a)
      share -= rounds.is_available(i, a) ? min_probability_ : 0;
    for (Index a = 0; a < rounds.arms; ++a) {
      if (rounds.is_available(i, a))
        probabilities[a] = min_probability_ + std::max(share, 0.0) * probabilities[a];
    }
  }

  void adopt(detail::Layout layout) {
    // A round with one arm does not show whose instrument it has.
    layout.instruments_by_arm |= layout.instrument > 0 && needs_instruments_by_arm();
    prepare(layout);
    pending_ = detail::Pending(layout);
    layout_ = layout;
    playing_ = true;
  }

  // Checks a whole batch of feedback, and leaves the slots of its decisions in slots_.
  void find_slots(Span<Index> ids, Span<double> rewards, Span<Index> taken) {
    detail::require(rewards.size() == ids.size(), "got ", ids.size(), " ids but ", rewards.size(),
                    " rewards");
    detail::require(taken.empty() || taken.size() == ids.size(), "got ", ids.size(), " ids but ",
                    taken.size(), " arms taken");
    detail::require_finite(rewards, "reward", largest_.reward);
    slots_.resize(ids.size());
    for (Index i = 0; i < ids.size(); ++i) {
      slots_[i] = pending_.slot_of(ids[i]);
      const detail::PlayedRound round = pending_[slots_[i]];
      const Index arm = taken.empty() ? round.chosen : taken[i];
      detail::require_between<Index>(arm, 0, round.actions.rows() - 1, "taken");
      check_feedback(round, arm, rewards[i]);
    }
    if (std::adjacent_find(ids.begin(), ids.end(), std::greater_equal<>()) == ids.end()) return;
    std::vector<Index> sorted(ids.begin(), ids.end());
    std::sort(sorted.begin(), sorted.end());
    const auto twice = std::adjacent_find(sorted.begin(), sorted.end());
    if (twice != sorted.end()) detail::fail("decision id ", *twice, " stands twice in the batch");
  }

  Schedule schedule_;
  Clock clock_;
  Largest largest_;
  Index max_pending_;
  Index expire_after_;
  std::optional<double> default_reward_;
  double min_probability_;
  detail::Random random_;
  std::optional<detail::Layout> layout_;
  bool playing_ = false;  // Whether a round has fixed the layout of the instruments too.
  Schema schema_;
  DecisionLog decision_log_;
  detail::Pending pending_;
  Index epoch_ = 1;
  Index epoch_end_;
  Index observed_ = 0;
  Decisions latest_;
  std::vector<Index> slots_;
  detail::Scratch inputs_;
};

}  // namespace ivbandit
