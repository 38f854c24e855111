// All that a kernel is told beside live rounds: logs, and what was learnt in other features before.
#pragma once

#include <optional>
#include <vector>

#include "ivbandit/evidence/belief.hpp"
#include "ivbandit/evidence/rounds/log_evidence.hpp"
#include "ivbandit/evidence/settings.hpp"

namespace ivbandit::detail {

// A log as dual IV reads it. Z has its instruments and its exogenous context. If it has no
// instruments, its inputs stand in for them.
struct LogRows {
  RowMatrix X, Z;
  Span<double> y;
  bool instrumented = false;

  LogRows(const Log& log, const ConfoundingSettings& settings);
  Sample view() const { return {X, y, Z, {}}; }
};

class PastEvidence {
 public:
  // Logs with instruments and logs without are kept apart, in the order in which they came. So are
  // rows that set columns which a long log never did.
  const std::vector<LogEvidence>& logs() const { return logs_; }
  const std::optional<Belief>& belief() const { return belief_; }

  // The place in logs() of rows like these. It is the end if they are the first.
  Index place_of(const LogRows& rows, const UsedColumns& used) const;

  Index logged_rows() const;
  Index believed_rows() const {
    return belief_ ? static_cast<Index>(std::ceil(belief_->rewards.count)) : 0;
  }
  Index rows() const { return logged_rows() + believed_rows(); }
  bool complete() const;

  // Up to `count` of its points.
  Matrix points(Index count, Index columns) const;

  void inherit(Belief belief) { belief_ = std::move(belief); }

  // The rows are summed over `features`, or choose their own if that is null. Returns their log.
  const LogEvidence& add(const LogRows& rows, const UsedColumns& used,
                         const LearnerSettings& settings, FeaturesPtr features,
                         const Execution& execution);

  void merge(Index place, const Moments& sums, Index rows) { logs_.at(place).merge(sums, rows); }

  // Moves every log to these features. Nothing changes if it throws.
  void rebase(const FeaturesPtr& features, const Execution& execution);

  // Calls pool(rows, mean, variance) for the rewards of each part.
  void each_part(const std::function<void(double, double, double)>& pool,
                 const Execution& execution);

  // All of it as one source, in standard units. There must be some rows.
  Source source(const FeaturesPtr& features, const Coefficients& theta, const RewardUnits& units,
                const Execution& execution);

 private:
  friend struct Stored<PastEvidence>;

  std::vector<LogEvidence> logs_;
  std::optional<Belief> belief_;
  // The belief over these features, in the rewards' own unit around their mean. It is worked out
  // when it is first needed.
  FeaturesPtr believed_features_;
  Matrix believed_;
};

}  // namespace ivbandit::detail
