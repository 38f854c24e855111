// Rounds that a policy keeps, as raw inputs, so that they outlast any change of features.
#pragma once

#include <algorithm>
#include <vector>

#include "ivbandit/data/rounds.hpp"
#include "ivbandit/linalg/scratch.hpp"

namespace ivbandit::detail {

struct PlayedRound {
  Span<double> context;
  MatrixView actions;      // (K, da)
  MatrixView instruments;  // (1, dz) or (K, dz)
  Span<double> probabilities;
  Index chosen = 0;

  Span<double> instrument(Index arm) const {
    return instruments.row(instruments.rows() == 1 ? 0 : arm);
  }
};

// Rounds packed into one array. A set of actions that repeats is stored once.
class RoundLog {
 public:
  RoundLog() = default;
  explicit RoundLog(const Layout& layout) : layout_(layout) {}

  Index size() const { return length(entries_); }
  Index stored() const { return values_.size(); }

  // `same_actions` says that they are known to be those of the last round.
  void add(const PlayedRound& round, bool same_actions = false) {
    const Span<double> actions = round.actions.values();
    const bool repeats =
        same_actions ||
        (!entries_.empty() && entries_.back().arms == round.actions.rows() &&
         std::equal(actions.begin(), actions.end(), values_.data() + entries_.back().actions));
    const Index actions_at = repeats ? entries_.back().actions : values_.append(actions);
    Entry& entry = entries_.emplace_back();
    entry.actions = actions_at;
    entry.rest = values_.append(round.context, round.probabilities, round.instruments.values());
    entry.arms = round.actions.rows();
    entry.chosen = round.chosen;
  }

  // Valid until the log next changes.
  PlayedRound operator[](Index i) const {
    const Entry& entry = entries_[i];
    const double* context = values_.data() + entry.rest;
    const double* probabilities = context + layout_.context;
    return {{context, layout_.context},
            {values_.data() + entry.actions, entry.arms, layout_.action},
            {probabilities + entry.arms, layout_.instruments_by_arm ? entry.arms : 1,
             layout_.instrument},
            {probabilities, entry.arms},
            entry.chosen};
  }

  void clear() {
    entries_.clear();
    values_.clear();
  }

  const Layout& layout() const { return layout_; }

  void serialize(Archive& archive) {
    archive(layout_, entries_, values_);
    for (const Entry& entry : entries_) {
      const Index instruments = layout_.instrument * (layout_.instruments_by_arm ? entry.arms : 1);
      archive.check(entry.actions + entry.arms * layout_.action <= stored() &&
                    entry.rest + layout_.context + entry.arms + instruments <= stored());
    }
  }

 private:
  struct Entry {
    Index actions = 0;  // Where its actions start,
    Index rest = 0;     // and where its context, probabilities and instruments do.
    Index arms = 0;
    Index chosen = 0;

    void serialize(Archive& archive) {
      archive.counts(actions, rest, arms, chosen);
      archive.check(chosen < arms && arms <= limits::kArms);
    }
  };

  Layout layout_;
  std::vector<Entry> entries_;
  Tape values_;
};

}  // namespace ivbandit::detail
