// What every policy shares: checks, decision ids, the random draw and the epoch clock.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "ivbandit/base/execution.hpp"
#include "ivbandit/explore/igw.hpp"
#include "ivbandit/policies/pending.hpp"
#include "ivbandit/policies/schedule.hpp"

namespace ivbandit {

struct PolicyOptions {
  std::uint64_t seed = 0;
  Index max_pending = 1'000'000;  // Beyond this many open decisions, the oldest expire.
};

// The loop is:  if (epoch_due()) end_epoch();  choose(...);  observe(...).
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
    detail::require(rounds.size <= max_pending_, "a batch of ", rounds.size,
                    " rounds exceeds max_pending, ", max_pending_, "; split it or raise that");
    const auto given = detail::Layout::of(rounds);
    if (layout_) {
      layout_->require_inputs(given);
      layout_->require_instruments(given, rounds.arms);
    } else {
      check_layout(given);
    }
  }

  // Reusing `decisions` from call to call avoids allocation.
  void choose(const Rounds& rounds, Decisions& decisions) {
    check(rounds);
    const Index K = rounds.arms;
    decisions.first_id = pending_.issued();
    decisions.arms.resize(rounds.size);
    decisions.probabilities.resize(rounds.size * K);
    if (rounds.size == 0) return;
    if (!layout_) adopt(detail::Layout::of(rounds));
    detail::for_blocks(rounds.size, rounds_a_block(K), [&](Index first, Index count) {
      assign_probabilities(rounds.segment(first, count), &decisions.probabilities[first * K]);
    });
    for (Index i = 0; i < rounds.size; ++i) {
      const Span<double> probabilities(&decisions.probabilities[i * K], K);
      decisions.arms[i] = detail::draw_arm(probabilities, random_);
      pending_.add({rounds.context(i), rounds.actions_of(i), rounds.instruments_of(i),
                    probabilities, decisions.arms[i]});
    }
    pending_.expire_beyond(max_pending_);
  }

  Decisions choose(const Rounds& rounds) {
    Decisions decisions;
    choose(rounds, decisions);
    return decisions;
  }

  // Rewards may come late and in any order. `taken` holds the arms really taken, if they differ.
  void observe(Span<Index> ids, Span<double> rewards, Span<Index> taken = {}) {
    find_slots(ids, rewards, taken);
    for (Index i = 0; i < ids.size(); ++i) {
      const detail::PlayedRound round = pending_[slots_[i]];
      learn(round, taken.empty() ? round.chosen : taken[i], rewards[i]);
      pending_.close(slots_[i]);
    }
    observed_ += ids.size();
    pending_.tidy();
  }

  void observe(Index id, double reward) { observe({&id, 1}, {&reward, 1}); }

  // The estimate of f: (n, K). Instruments, values and availability play no part.
  RowMatrix predict(const Rounds& rounds) {
    detail::check_rounds(rounds, largest_.input, largest_.instrument);
    RowMatrix result = RowMatrix::Zero(rounds.size, rounds.arms);
    if (!layout_) return result;
    layout_->require_inputs(detail::Layout::of(rounds));
    detail::for_blocks(rounds.size, rounds_a_block(rounds.arms), [&](Index first, Index count) {
      estimate(inputs_of(rounds.segment(first, count)),
               Eigen::Map<Vector>(&result(first, 0), count * rounds.arms));
    });
    return result;
  }

  // Rounds until the epoch is due, if each gets its reward at once.
  Index rounds_left() const { return std::max<Index>(epoch_end_ - clock(), 0); }
  bool epoch_due() const { return rounds_left() == 0; }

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
  Index max_pending() const { return max_pending_; }
  Index action_columns() const { return layout_ ? layout_->action : 0; }

 protected:
  // The sizes beyond which a policy's arithmetic would overflow.
  struct Largest {
    double input = detail::kLargestValue;
    double instrument = detail::kLargestValue;
    double reward = detail::kLargestValue;
  };

  Policy(const PolicyOptions& options, Schedule schedule, const Largest& largest)
      : schedule_(std::move(schedule)),
        largest_(largest),
        max_pending_(options.max_pending),
        random_(options.seed),
        epoch_end_(schedule_.end_after(0)) {
    detail::require_between<Index>(max_pending_, 1, limits::kPending, "max_pending");
  }
  Policy(const Policy&) = default;

  // What the schedule counts.
  virtual Index clock() const { return rounds(); }
  // Both are called before the first round: one may throw, the other sets up.
  virtual void check_layout(const detail::Layout& /*layout*/) const {}
  virtual void prepare(const detail::Layout& /*layout*/) {}
  // out: (n, K), row-major.
  virtual void assign_probabilities(const Rounds& rounds, double* out) = 0;
  virtual void learn(const detail::PlayedRound& round, Index taken, double reward) = 0;
  // Must leave the policy usable if the execution's checkpoint throws.
  virtual void refit(const Execution& execution) = 0;
  // X: (m, dc + da).  out: (m).
  virtual void estimate(const MatrixIn& X, VectorOut out) = 0;

  // [context, action] for every arm: (n K, dc + da). Valid until the next call.
  Eigen::Map<Matrix> inputs_of(const Rounds& rounds) {
    auto X = inputs_.matrix(rounds.size * rounds.arms, detail::Layout::of(rounds).inputs());
    detail::write_inputs(rounds, X);
    return X;
  }

  // Turns estimates of f into probabilities by inverse gap weighting, in place: (n, K).
  static void weigh_gaps(const Rounds& rounds, double gamma, double* scores) {
    for (Index i = 0; i < rounds.size; ++i, scores += rounds.arms) {
      apply_values(rounds, i, scores);
      detail::inverse_gap_weights(scores, rounds.arms, gamma);
    }
  }

  // Multiplies one round's scores by the arms' values, and marks the arms that cannot be played.
  static void apply_values(const Rounds& rounds, Index i, double* scores) {
    if (rounds.values.empty() && rounds.available.empty()) return;
    for (Index a = 0; a < rounds.arms; ++a) {
      scores[a] = rounds.is_available(i, a) ? rounds.value(i, a) * scores[a] : detail::kUnavailable;
    }
  }

 private:
  static Index rounds_a_block(Index arms) { return std::max<Index>(detail::kBlockRows / arms, 1); }

  void adopt(const detail::Layout& layout) {
    prepare(layout);
    pending_ = detail::Pending(layout);
    layout_ = layout;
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
      if (taken.empty()) continue;
      detail::require_between<Index>(taken[i], 0, pending_[slots_[i]].actions.rows() - 1, "taken");
    }
    if (std::adjacent_find(ids.begin(), ids.end(), std::greater_equal<>()) == ids.end()) return;
    std::vector<Index> sorted(ids.begin(), ids.end());
    std::sort(sorted.begin(), sorted.end());
    const auto twice = std::adjacent_find(sorted.begin(), sorted.end());
    if (twice != sorted.end()) detail::fail("decision id ", *twice, " stands twice in the batch");
  }

  Schedule schedule_;
  Largest largest_;
  Index max_pending_;
  Random random_;
  std::optional<detail::Layout> layout_;
  detail::Pending pending_;
  Index epoch_ = 1;
  Index epoch_end_;
  Index observed_ = 0;
  std::vector<Index> slots_;
  detail::Scratch inputs_;
};

}  // namespace ivbandit
