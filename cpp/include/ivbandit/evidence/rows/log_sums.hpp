// What a log says over tensor features, by a control function if it has instruments.
#pragma once

#include "ivbandit/evidence/control/control_function.hpp"
#include "ivbandit/evidence/rows/row_sums.hpp"
#include "ivbandit/model/posterior.hpp"

namespace ivbandit::detail {

// A log in tensor features. `multiples` is as in RowVariances.
class FeaturedLog {
 public:
  // weights: (n).  `within` is as in ControlledRows.
  FeaturedLog(const Log& log, Vector weights, const TensorFeatures& features,
              const Execution& execution, Vector within = {});

  // In the posterior's units. `earlier` holds the sums of other logs.
  ControlledFit fit(const Posterior& units, const RowSums& earlier, const Vector& multiples) const;

  double lead_of_logarithm() const {
    return control_.lead_of_logarithm(prior(features_.usual_variances()),
                                      ControlFunction::Rival::kControlFunction);
  }

 private:
  static ControlledRows rows_of(const Log& log, Vector weights, Vector within,
                                const TensorFeatures& features);
  Model prior(const Vector& variances) const;

  const TensorFeatures& features_;
  ControlledRows rows_;
  FirstStageRows first_stage_;
  ControlFunction control_;
};

// The same for live rows.
double lead_of_logarithm(const RewardRows& rows, const Catalogue& catalogue,
                         const TensorFeatures& features, const Execution& execution);

// Unlike those of live rows, these sums have been divided by their noise.
RowSums sums_of(const ControlledFit& fit, const TensorFeaturesPtr& features, Index rows);

}  // namespace ivbandit::detail
