// f under a link, from the rounds and the log that the kernel model is given.
#pragma once

#include <optional>

#include "ivbandit/evidence/control/linked_stream.hpp"
#include "ivbandit/learning/learner.hpp"

namespace ivbandit::detail {

class LinkedLearner {
 public:
  // Without a family, the link follows the rewards.
  LinkedLearner(std::optional<FamilyKind> family, double half_life)
      : family_(family), retention_(std::exp2(-1 / half_life)) {}

  // Null while the link is the identity, or a treatment is discrete.
  const Posterior* posterior() const { return regression_ ? &posterior_ : nullptr; }
  const std::optional<Trust>& trust() const { return trust_; }

  void count(double reward) {
    RewardSigns one;
    one.add(reward);
    count(one);
  }
  void count(const RewardSigns& more) {
    signs_.merge(more);
    if (regression_ && !family_ && !regression_->suits(signs_)) regression_.reset();
    if (long_log_ && !family_ && !long_log_->regression().suits(signs_)) long_log_.reset();
  }

  // For more rows of a log that has become too long to keep. The source has them already.
  // earlier: the log's rows before these, if none of them had been dropped.
  void add_long_log(const std::optional<KeptRows>& earlier, const Learner& source, const Log& log,
                    const Execution& execution);

  // Comes before the kernel model drops its oldest rounds.
  void keep_oldest(const Learner& source, const Execution& execution);
  void refit(const Learner& source, const Execution& execution);

 private:
  friend struct Stored<LinkedLearner>;

  static constexpr double kFaded = 0.85;  // Under a half-life, a refit is due at this weight.

  void fit(const Learner& source, Index logged, const Execution& execution);
  // Whether rounds that are gone were summed under the present link and features.
  bool is_bound() const { return regression_ && has_older_; }
  void renew(const Learner& source, Index logged, const Execution& execution);
  std::optional<LinkedRegression> choose(const Learner& source, const Execution& execution) const;
  Matrix told(const Execution& execution) const;
  void solve(const Execution& execution);

  // A policy chooses by the features and the instruments of its arms. So the first stage of
  // confounded arms is fitted to arms on offer, which follow those played and earn nothing.
  LinkedRows rounds_of(const Learner& source, Index first, Index count) const;

  std::optional<FamilyKind> family_;
  double retention_;
  RewardSigns signs_;
  std::optional<LinkedRegression> regression_;
  std::optional<LinkedStream> long_log_;  // All of a log that is too long to keep.

  Matrix logged_;  // The information of the log,
  Matrix older_;   // of the rounds that the kernel model has dropped,
  Matrix live_;    // and of all rounds at the last fit.
  bool has_older_ = false;
  std::optional<Trust> trust_;
  Vector variances_;  // The prior's, by which the log was weighed.
  Index fitted_at_ = 0;
  Index chosen_at_ = 0;
  Index logged_rows_ = 0;
  Posterior posterior_;
};

}  // namespace ivbandit::detail
