#pragma once

#include "ivbandit/evidence/iv/input_map.hpp"
#include "ivbandit/evidence/iv/iv_tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE InstrumentSurvey::InstrumentSurvey(const Sample& rows, const Execution& execution)
    : roles(rows) {
  const Index treatments = length(roles.treatments);
  if (treatments == 0 || treatments > kMostTreatments) return;
  const FirstStageRows first_stage = roles.first_stage(rows);
  const TreatmentResiduals residuals(first_stage, execution);
  warps = residuals.warps();
  identifies = residuals.moves_every_treatment();
  // A residual whose spread follows the instruments does not stand for the confounder alone.
  coarse = length(roles.instruments) <= kIVTuning.few_instruments * treatments &&
           residuals.spreads().size() == 0;
  for (const Index k : roles.instruments) coarse = coarse && !is_continuous(rows.Z, k);
  for (const Index j : roles.treatments) coarse = coarse && is_continuous(rows.X, j);
}

IVBANDIT_INLINE InputMap::InputMap(const Sample& rows, const InstrumentSurvey& survey,
                                   const Execution& execution) {
  const ColumnRoles& roles = survey.roles;
  for (Index k = 0; k < length(survey.warps); ++k) {
    if (survey.warps[k].width > 0) warps_[roles.treatments[k]] = survey.warps[k];
  }
  if (survey.warps.empty() || length(roles.controls) < kIVTuning.many_controls) return;
  controls_ = roles.controls;
  const Matrix treatments = warped(rows.X)(Eigen::indexing::all, roles.treatments);
  summary_.emplace(controls_of(rows.X), side_by_side(rows.y.vector(), treatments),
                   rows.weight_vector(), execution);
  if (summary_->is_linear()) summary_.reset();
}

IVBANDIT_INLINE InputMap::Mapped InputMap::operator()(const Sample& sample) const {
  Mapped result{sample, {}, {}};
  if (summary_ || !warps_.empty()) result.X = warped(sample.X);
  if (!summary_) return result;
  Matrix added(sample.size(), added_columns());
  for_blocks(sample.size(), 4 * kBlockRows, [&](Index first, Index count) {
    added.middleRows(first, count) =
        summary_->nonlinear_part(controls_of(sample.X.middle_rows(first, count)));
  });
  result.X = side_by_side(*result.X, added);
  if (!sample.Z.empty()) result.Z = side_by_side(sample.Z.matrix(), added);
  return result;
}

IVBANDIT_INLINE Matrix InputMap::loadings(MatrixView X) const {
  return summary_ ? summary_->loadings(controls_of(X)) : Matrix(X.rows(), 0);
}

IVBANDIT_INLINE RowMatrix InputMap::controls_of(MatrixView X) const {
  return X.matrix()(Eigen::indexing::all, controls_);
}

IVBANDIT_INLINE RowMatrix InputMap::warped(MatrixView X) const {
  RowMatrix result = X.matrix();
  for (const auto& [column, warp] : warps_) result.col(column) = result.col(column).unaryExpr(warp);
  return result;
}

}  // namespace ivbandit::detail
