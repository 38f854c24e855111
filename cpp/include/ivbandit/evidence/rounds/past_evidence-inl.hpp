#pragma once

#include "ivbandit/evidence/rounds/past_evidence.hpp"
#include "ivbandit/evidence/rounds/round_sources.hpp"
#include "ivbandit/linalg/products.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE LogRows::LogRows(const Log& log, const ConfoundingSettings& settings)
    : X(log.inputs()),
      y(log.rewards),
      instrumented(settings.uses_instruments && log.instruments.cols() > 0) {
  const Roles roles(Layout::of(log), Confounding::kArm, settings.exogenous);
  Z = instrumented ? RowMatrix(side_by_side(log.instruments.matrix(),
                                            X(Eigen::indexing::all, roles.exogenous)))
                   : X;
}

IVBANDIT_INLINE Index PastEvidence::place_of(const LogRows& rows, const UsedColumns& used) const {
  const auto is_own_instrument = [](const Sample& sample) {
    return same_bits(sample.X.values(), sample.Z.values());
  };
  const auto is_alike = [&](const LogEvidence& log) {
    return log.can_read(used) &&
           is_own_instrument(log.kept().view()) == is_own_instrument(rows.view());
  };
  return std::find_if(logs_.begin(), logs_.end(), is_alike) - logs_.begin();
}

IVBANDIT_INLINE Index PastEvidence::logged_rows() const {
  Index rows = 0;
  for (const LogEvidence& log : logs_) rows += log.kept().seen();
  return rows;
}

IVBANDIT_INLINE bool PastEvidence::complete() const {
  return std::all_of(logs_.begin(), logs_.end(),
                     [](const LogEvidence& log) { return log.kept().complete(); });
}

IVBANDIT_INLINE Matrix PastEvidence::points(Index count, Index columns) const {
  const Index parts = length(logs_) + (belief_ ? 1 : 0);
  Matrix result(0, columns);
  for (const LogEvidence& log : logs_)
    result = stacked(result, spread_sample(log.kept().view().X, count / parts));
  if (belief_) result = stacked(result, spread_sample(belief_->points, count / parts));
  return result;
}

IVBANDIT_INLINE const LogEvidence& PastEvidence::add(const LogRows& rows, const UsedColumns& used,
                                                     const LearnerSettings& settings,
                                                     FeaturesPtr features,
                                                     const Execution& execution) {
  const Index place = place_of(rows, used);
  const IVSettings kernels{
      settings.kernel,
      rows.instrumented ? settings.confounding()->dual_kernel : settings.kernel,
      {},
      {}};
  if (kernels.dual_kernel) kernels.dual_kernel->check(rows.Z.cols());
  if (place == length(logs_))
    logs_.emplace_back(kernels, rows.view(), std::min(settings.rank, kTunedRank));
  logs_[place].add(rows.view(), used, std::move(features), execution);
  return logs_[place];
}

IVBANDIT_INLINE void PastEvidence::rebase(const FeaturesPtr& features, const Execution& execution) {
  const auto is_behind = [&](const LogEvidence& log) { return log.design().primal != features; };
  if (std::none_of(logs_.begin(), logs_.end(), is_behind)) return;
  std::vector<LogEvidence> moved = logs_;
  for (LogEvidence& log : moved) {
    if (is_behind(log)) log.rebase(features, execution);
  }
  logs_ = std::move(moved);
}

IVBANDIT_INLINE void PastEvidence::each_part(
    const std::function<void(double, double, double)>& pool, const Execution& execution) {
  for (LogEvidence& log : logs_) {
    const Information& logged = log.information(execution);
    pool(logged.rows, logged.mean.tail<1>()[0], logged.variance);
  }
  if (belief_)
    pool(belief_->rewards.count, belief_->rewards.mean,
         belief_->rewards.squares / belief_->rewards.count);
}

IVBANDIT_INLINE Source PastEvidence::source(const FeaturesPtr& features, const Coefficients& theta,
                                            const RewardUnits& units, const Execution& execution) {
  Source result = Source::exact(zeros(theta.size() + 1, theta.size() + 1));
  for (LogEvidence& log : logs_) result.normal += log.source(theta, units, execution).normal;
  if (!belief_) return result;
  if (believed_features_ != features) {
    believed_ = belief_->form({Family(FamilyKind::kGaussian), {}, belief_->rewards.mean}, *features,
                              execution);
    believed_features_ = features;
  }
  // Into standard units: the coefficients grow by the deviation, and the target moves by a multiple
  // of the constant feature.
  const Index p = 1 + theta.features;
  Matrix map = units.deviation * Matrix::Identity(p + 1, p + 1);
  map(p, p) = 1;
  map(0, p) = belief_->rewards.mean - units.centre;
  result.normal.bottomRightCorner(p + 1, p + 1) +=
      belief_->credence(units.deviation * units.deviation) *
      inner_products(map, product(believed_, map));
  return result;
}

}  // namespace ivbandit::detail
