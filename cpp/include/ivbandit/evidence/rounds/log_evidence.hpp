// A confounded log as evidence: the sums of dual IV, and a fair share of the rows behind them.
#pragma once

#include "ivbandit/data/used_columns.hpp"

#include <optional>
#include <utility>

#include "ivbandit/evidence/iv/moment_fit.hpp"

namespace ivbandit::detail {

class LogEvidence {
 public:
  LogEvidence() = default;

  // The sample's Z holds the log's instruments and its exogenous context.
  LogEvidence(IVSettings settings, const Sample& shape, Index rank)
      : settings_(std::move(settings)), rank_(rank), kept_(shape.X.cols(), shape.Z.cols()) {}

  // While every row is kept, the features are chosen anew from all of them, but for those of f if
  // `primal` gives them. After that, rows stream into the sums.
  void add(const Sample& sample, const UsedColumns& used, FeaturesPtr primal,
           const Execution& execution);

  // False if its instruments' features are fixed, and columns have been set since.
  bool can_read(const UsedColumns& used) const {
    return kept_.complete() || used.spare() == spare_;
  }

  // The sums of more rows, which change nothing here. The features must have stopped changing.
  Moments sums_of(const Sample& sample, const Execution& execution) const;

  void merge(const Moments& sums, Index rows) {
    sums_.merge(sums);
    kept_.skip(rows);
    information_.reset();
  }

  // Moves to other features of f: exactly while every row is kept, and else by carrying the sums.
  void rebase(FeaturesPtr primal, const Execution& execution);

  const Information& information(const Execution& execution) {
    if (!information_)
      information_ = MomentFit(sums_, kept_.view(), settings_, design_, execution).information();
    return *information_;
  }

  // The information is in raw units, and the source in standard ones.
  Source source(const Coefficients& theta, const RewardUnits& units, const Execution& execution);

  const Design& design() const { return design_; }
  const KeptRows& kept() const { return kept_; }

 private:
  friend struct Stored<LogEvidence>;

  IVSettings settings_;
  Index rank_ = 0;
  Index spare_ = 0;  // The columns that had never been set when the design was chosen.
  KeptRows kept_;
  Design design_;
  FeatureSolver sums_;
  std::optional<Information> information_;  // Worked out when it is first needed.
};

}  // namespace ivbandit::detail
