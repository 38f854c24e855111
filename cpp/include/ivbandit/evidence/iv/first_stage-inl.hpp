#pragma once

#include "ivbandit/evidence/iv/first_stage.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/model/lengthscales.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE FirstStage tune_first_stage(const std::optional<Kernel>& dual_kernel,
                                            const Sample& all, const Sample& rows, Index rank,
                                            const Execution& execution) {
  const Matrix X = rows.X.matrix();
  const Matrix Z = rows.Z.matrix();
  const RowSpace space(rows.weight_vector());
  const Matrix squares = (X.rowwise() - X.colwise().mean()).cwiseAbs2();
  RegressionEvidence evidence(
      space, space.standardised(side_by_side(side_by_side(rows.y.vector(), X), squares)));

  FirstStage result;
  Features features;
  if (dual_kernel) {
    features = kernel_features(*dual_kernel, all.Z, rank, execution);
  } else {
    DefaultKernel kernel;
    kernel.rescale(Z);
    tune_lengthscales(kernel, Z, std::ref(evidence), kTuning.first_stage_length_steps, execution);
    features = kernel.features(Z, rank, execution);
    result.lengthscales = kernel.lengthscales();
  }
  const Model model = evidence.fit(features, features(Z), kTuning.first_stage_steps);
  const Vector deviations = features.unit().array() * model.prior_precision().array().rsqrt();
  result.map = features.map();
  // A smoothed first stage loses signal for good, whereas the bias from a noisy one is removed
  // later. So the ridge is a fraction of the one that predicts best, unless features crowd the
  // rows.
  constexpr double kLeastFraction = 0.03;
  constexpr double kRowsAFeature = 4;  // With no more than this, the whole ridge is kept.
  const double crowding =
      kRowsAFeature * static_cast<double>(features.size()) / static_cast<double>(all.size());
  result.ridge =
      std::clamp(crowding * crowding, kLeastFraction, 1.0) * model.sources[0].noise.value;
  if (dual_kernel) {
    // Features in small units would be shrunk away, though they may be the only instruments. So
    // the ridge never costs the smallest of them more than this many rows.
    constexpr double kMostRowsLost = 10;
    const Vector variances = space(result.map(Z)).colwise().squaredNorm() / space.weight();
    const double cap =
        result.map.landmarks() ? kInfinity : least_positive(variances) * kMostRowsLost;
    result.ridge =
        deviations.size() == 0 ? 0 : std::min(result.ridge / (deviations[0] * deviations[0]), cap);
  } else {
    result.map.rescale_parts(deviations);
  }
  return result;
}

}  // namespace ivbandit::detail
