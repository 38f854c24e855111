#pragma once

#include <utility>

#include "ivbandit/evidence/iv/design.hpp"
#include "ivbandit/evidence/iv/iv_tuning.hpp"
#include "ivbandit/evidence/iv/second_stage.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE TuningProjection::TuningProjection(const FirstStage& first_stage,
                                                   const Sample& rows, const RowSpace& space,
                                                   bool with_controls) {
  // A floor under the share that z explains, by which the control terms are divided.
  constexpr double kLeastExplained = 1e-6;
  const Matrix X = rows.X.matrix();
  const Matrix psi = first_stage.map(Matrix(rows.Z.matrix()));
  const Matrix centred = space(psi);
  Matrix second = squares_of(centred);
  second.diagonal().array() += first_stage.ridge;
  const PivotedCholesky cholesky(std::move(second), {psi.cols(), kReproduced});
  Q = cholesky.whiten(centred);

  const Matrix x = space(X.rowwise() - X.row(0));
  const Matrix fitted = inner_products(Q, x);
  const Vector left = (x - product(Q, fitted)).colwise().squaredNorm();
  const Matrix slopes = cholesky.unwhiten(fitted);
  std::vector<Index> endogenous;
  for (Index j = 0;
       j < X.cols() && with_controls && length(endogenous) < ControlTerms::kMostColumns; ++j) {
    if (left[j] > kIVTuning.endogenous_share * x.col(j).squaredNorm()) endogenous.push_back(j);
  }
  const Index count = length(endogenous);
  terms.weights.setZero(psi.cols() + X.cols(), 2 * count);
  for (Index k = 0; k < count; ++k) {
    const Index j = endogenous[k];
    const double explained = std::max(fitted.col(j).squaredNorm(), kLeastExplained * left[j]);
    terms.weights.col(k) << -slopes.col(j), Vector::Unit(X.cols(), j);
    terms.weights.col(k) /= std::sqrt(left[j] / space.weight());
    terms.weights.col(count + k).head(psi.cols()) =
        slopes.col(j) / std::sqrt(explained / space.weight());
  }
  terms.offsets = -product(side_by_side(psi, X), terms.weights).colwise().mean();
  controls.resize(X.rows(), terms.size());
  terms.transform(psi, X, controls);
  controls = space(controls);
}

IVBANDIT_INLINE Design choose_design(const IVSettings& settings, const Sample& sample, Index rank,
                                     const Execution& execution, FeaturesPtr primal,
                                     bool separable) {
  const SampleStore store = spread_rows_of(sample, 2 * kTuning.rows);
  const Sample rows = store.view();
  Design design;
  design.separable = separable;
  design.first_stage =
      tune_first_stage(settings.dual_kernel, sample, rows, settings.columns, rank, execution);
  if (settings.lambda_dual) design.first_stage.ridge = *settings.lambda_dual * rows.total_weight();
  const RowSpace space(rows.weight_vector());
  TuningProjection projection(design.first_stage, rows, space, settings.uses_leftovers());
  design.controls = projection.terms;
  if (primal) {
    design.primal = std::move(primal);
  } else if (settings.kernel) {
    design.primal = shared(kernel_features(*settings.kernel, sample.X, rank, execution));
  } else {
    const Matrix X = rows.X.matrix();
    SecondStageEvidence evidence(space, space.standardised(rows.y.vector()),
                                 std::move(projection.Q), std::move(projection.controls),
                                 settings.uses_leftovers(), separable);
    design.default_kernel.columns = settings.columns;
    design.default_kernel.rescale(X);
    tune_lengthscales(design.default_kernel, X, std::ref(evidence),
                      kTuning.second_stage_length_steps, execution);
    if (settings.none_given()) {
      design.default_kernel.log_lengths.array() -=
          kIVTuning.shortening /
          static_cast<double>(design.default_kernel.narrowed().log_lengths.size()) *
          std::log(sample.total_weight() / rows.total_weight());
    }
    design.primal =
        shared(design.default_kernel.features(spread_sample(rows.X, kScaleRows), rank, execution));
  }
  return design;
}

}  // namespace ivbandit::detail
