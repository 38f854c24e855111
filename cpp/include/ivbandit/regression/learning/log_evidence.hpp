// A confounded log as evidence: the sums of dual IV, and a fair share of the rows behind them.
#pragma once

#include <optional>
#include <utility>

#include "ivbandit/regression/iv/moment_fit.hpp"
#include "ivbandit/regression/learning/round_sources.hpp"

namespace ivbandit::detail {

class LogEvidence {
 public:
  LogEvidence() = default;

  // The sample's Z holds the log's instruments and its exogenous context.
  LogEvidence(IVSettings settings, const Sample& shape, Index rank)
      : settings_(std::move(settings)), rank_(rank), kept_(shape.X.cols(), shape.Z.cols()) {}

  // While every row is kept, the features are chosen anew from all of them, but for those of f if
  // `primal` gives them. After that, rows stream into the sums.
  void add(const Sample& sample, FeaturesPtr primal, const Execution& execution) {
    kept_.view().require_same_columns(sample);
    if (kept_.complete()) {
      SampleStore store(sample.X.cols(), sample.Z.cols());
      const Sample all = joined(kept_.view(), sample, store);
      design_ = choose_design(settings_, all, rank_, execution, std::move(primal));
      sums_ = design_.empty_sums();
      sums_.add(all, execution);
    } else {
      sums_.add(sample, execution);
    }
    kept_.add(sample);
    information_.reset();
  }

  // The sums of more rows, which change nothing here. The features must have stopped changing.
  Moments sums_of(const Sample& sample, const Execution& execution) const {
    kept_.view().require_same_columns(sample);
    FeatureSolver sums = design_.empty_sums();
    sums.add(sample, execution);
    return sums.moments();
  }

  void merge(const Moments& sums, Index rows) {
    sums_.merge(sums);
    kept_.skip(rows);
    information_.reset();
  }

  // Moves to other features of f: exactly while every row is kept, and else by carrying the sums.
  void rebase(FeaturesPtr primal, const Execution& execution) {
    design_.primal = std::move(primal);
    information_.reset();
    if (kept_.complete()) {
      sums_ = design_.empty_sums();
      sums_.add(kept_.view(), execution);
    } else {
      sums_ = sums_.carried_to(design_.primal->map(), execution);
    }
  }

  const Information& information(const Execution& execution) {
    if (!information_)
      information_ = MomentFit(sums_, kept_.view(), settings_, design_, execution).information();
    return *information_;
  }

  // The information is in raw units, and the source in standard ones.
  Source source(const Coefficients& theta, const RewardUnits& units, const Execution& execution) {
    const Information& raw = information(execution);
    const Features& primal = *design_.primal;
    const Index D = theta.features;
    Vector unit = Vector::Ones(D + 1);
    unit.head(D) = units.deviation * primal.unit();
    Source result = Source::exact(
        picked(unit.asDiagonal() * raw.normal * unit.asDiagonal(), structural_part(theta, 0)));
    add_level(theta, (raw.mean.head(D) - primal.centre()).cwiseProduct(primal.unit()),
              (raw.mean[D] - units.centre) / units.deviation,
              raw.level_precision * units.deviation * units.deviation, result.normal);
    return result;
  }

  const Design& design() const { return design_; }
  const KeptRows& kept() const { return kept_; }

 private:
  friend struct Stored<LogEvidence>;

  IVSettings settings_;
  Index rank_ = 0;
  KeptRows kept_;
  Design design_;
  FeatureSolver sums_;
  std::optional<Information> information_;  // Worked out when it is first needed.
};

}  // namespace ivbandit::detail
