#pragma once

#include "ivbandit/data/used_columns.hpp"
#include "ivbandit/evidence/iv/first_stage.hpp"
#include "ivbandit/evidence/iv/iv_tuning.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/model/lengthscales.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE FirstStage tune_first_stage(const std::optional<Kernel>& dual_kernel,
                                            const Sample& all, const Sample& rows,
                                            const Picks& columns, Index rank,
                                            const Execution& execution) {
  const Matrix X = columns.empty()
                       ? Matrix(rows.X.matrix())
                       : Matrix(rows.X.matrix()(Eigen::indexing::all, Span<Index>(columns)));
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
    if (!columns.empty()) kernel.columns = UsedColumns::of(all.Z).picks();
    kernel.rescale(Z);
    tune_lengthscales(kernel, Z, std::ref(evidence), kTuning.first_stage_length_steps, execution);
    features = kernel.features(Z, rank, execution);
    result.lengthscales = kernel.lengthscales();
  }
  const Model model = evidence.fit(features, features(Z), kTuning.first_stage_steps);
  const Vector deviations = features.unit().array() * model.prior_precision().array().rsqrt();
  result.map = features.map();
  const double crowding = kIVTuning.crowded_rows_a_feature * static_cast<double>(features.size()) /
                          static_cast<double>(all.size());
  result.ridge = std::clamp(crowding * crowding, kIVTuning.least_ridge_share, 1.0) *
                 model.sources[0].noise.value;
  if (dual_kernel) {
    const Vector variances = space(result.map(Z)).colwise().squaredNorm() / space.weight();
    const double cap =
        result.map.landmarks() ? kInfinity : least_positive(variances) * kIVTuning.most_rows_lost;
    result.ridge =
        deviations.size() == 0 ? 0 : std::min(result.ridge / (deviations[0] * deviations[0]), cap);
  } else {
    result.map.rescale_parts(deviations);
  }
  return result;
}

}  // namespace ivbandit::detail
