#pragma once

#include "ivbandit/evidence/rounds/log_evidence.hpp"
#include "ivbandit/evidence/rounds/round_sources.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void LogEvidence::add(const Sample& sample, const UsedColumns& used,
                                      FeaturesPtr primal, const Execution& execution) {
  kept_.view().require_same_columns(sample);
  if (kept_.complete()) {
    SampleStore store(sample.X.cols(), sample.Z.cols());
    const Sample all = joined(kept_.view(), sample, store);
    settings_.columns = used.picks();
    spare_ = used.spare();
    design_ = choose_design(settings_, all, rank_, execution, std::move(primal));
    sums_ = design_.empty_sums();
    sums_.add(all, execution);
  } else {
    sums_.add(sample, execution);
  }
  kept_.add(sample);
  information_.reset();
}

IVBANDIT_INLINE Moments LogEvidence::sums_of(const Sample& sample,
                                             const Execution& execution) const {
  kept_.view().require_same_columns(sample);
  FeatureSolver sums = design_.empty_sums();
  sums.add(sample, execution);
  return sums.moments();
}

IVBANDIT_INLINE void LogEvidence::rebase(FeaturesPtr primal, const Execution& execution) {
  design_.primal = std::move(primal);
  information_.reset();
  if (kept_.complete()) {
    sums_ = design_.empty_sums();
    sums_.add(kept_.view(), execution);
  } else {
    sums_ = sums_.carried_to(design_.primal->map(), execution);
  }
}

IVBANDIT_INLINE Source LogEvidence::source(const Coefficients& theta, const RewardUnits& units,
                                           const Execution& execution) {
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

}  // namespace ivbandit::detail
