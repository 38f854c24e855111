// The same rounds and logs under a link, where a control function takes the place of the moments.
#pragma once

#include <map>

#include "ivbandit/evidence/control/linked_stream.hpp"
#include "ivbandit/evidence/evidence.hpp"
#include "ivbandit/evidence/rounds/past_evidence.hpp"
#include "ivbandit/evidence/rounds/round_record.hpp"

namespace ivbandit::detail {

class LinkedRounds {
 public:
  // What it reads, and the features that it may take.
  struct Told {
    const RoundRecord& live;
    const PastEvidence& past;
    FeaturesPtr features;
  };

  // Without a family, the link follows the rewards.
  LinkedRounds(std::optional<FamilyKind> family, double retention)
      : family_(family), retention_(retention) {}

  // False while the link is the identity, or a treatment is discrete.
  bool has_link() const { return regression_.has_value(); }

  // Rewards may rule out a link that was picked.
  void count(const RewardSigns& more);

  // For more rows of the log at this place, which has become too long to keep and has them already.
  // earlier: its rows before these, if none of them had been dropped.
  void add_long_log(Index place, const std::optional<KeptRows>& earlier, const Sample& rows,
                    const Told& told, const Execution& execution);

  // What more rows of such a log say, which is empty without a link, and adding that.
  Matrix information_of(Index place, const Sample& rows, const Execution& execution) const;
  void merge(Index place, const Matrix& information);

  // For live rounds that start again.
  void restart(double retention) {
    retention_ = retention;
    has_older_ = false;
    expanded_at_ = chosen_at_ = 0;
    if (regression_) live_ = older_ = regression_->no_information();
  }
  // For features that read more columns.
  void carry_to(const FeaturesPtr& features);

  // Comes before the oldest rounds are dropped.
  void keep_oldest(const RoundRecord& live, const Execution& execution);

  // Expansions are costly, so one waits until the rewards have grown or faded enough.
  bool is_stale(const Told& told) const;

  // Chooses the link anew if it may, and expands the rounds under it. `variance` is that of the
  // rewards.
  void expand(const Told& told, const Posterior& last, double variance, const Execution& execution);

  // It must have a link.
  void pose(const Told& told, const Posterior& last, Problem& problem) const;

 private:
  friend struct Stored<LinkedRounds>;

  // Whether rounds that are gone were summed under the present link and features.
  bool is_bound() const { return regression_ && has_older_; }

  // That of a long log, which has fixed it, or else the one that suits the rows.
  std::optional<LinkedRegression> choose(const Told& told, const Execution& execution) const;

  void expand_past(const PastEvidence& past, double variance, const Execution& execution);

  // The trust that the last fit had, if it was under this link.
  Trust trust_of(const Posterior& last) const;

  // A policy chooses by the features and the instruments of its arms. So the first stage of
  // confounded arms is fitted to arms on offer, which follow those played and earn nothing.
  LinkedRows rounds_of(const RoundRecord& live, Index first, Index count) const;

  std::optional<FamilyKind> family_;
  double retention_;
  RewardSigns signs_;
  std::optional<LinkedRegression> regression_;
  std::map<Index, LinkedStream>
      long_logs_;  // All of each log that is too long to keep, by its place.
  Matrix past_;    // The information of the past,
  Matrix older_;   // of the rounds that have been dropped,
  Matrix live_;    // and of all rounds at the last expansion.
  bool has_older_ = false;
  // The live rewards at the last expansion, the logs' rows then, and both when the link was chosen.
  Index expanded_at_ = 0;
  Index logged_rows_ = 0;
  Index chosen_at_ = 0;
};

}  // namespace ivbandit::detail
