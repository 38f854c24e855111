#pragma once

#include <utility>

#include "ivbandit/evidence/iv/solvers.hpp"
#include "ivbandit/learning/published_learner.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE PublishedLearner::PublishedLearner(PublishedSettings settings)
    : settings_(std::move(settings)) {
  require_positive(settings_.eta, "eta");
  require_non_negative(settings_.eta1, "eta1");
  require_non_negative(settings_.eta2, "eta2");
  require(settings_.delta > 0 && settings_.delta < 1,
          "delta must lie strictly between 0 and 1, got ", settings_.delta);
  if (settings_.smoothness) require_positive(*settings_.smoothness, "smoothness");
}

IVBANDIT_INLINE void PublishedLearner::start(const Layout& layout) {
  rows_ = SampleStore(layout.inputs(), 1 + layout.instrument);
  // Small polynomial maps need no data, so their rows can stream into sums.
  if (settings_.kernel.uses(Shape::kDelta) || settings_.dual_kernel.uses(Shape::kDelta)) return;
  auto primal = expand_exactly(settings_.kernel, rows_.view().X);
  auto dual = expand_exactly(settings_.dual_kernel, rows_.view().Z);
  if (std::max(primal.dimension, dual.dimension) > kDefaultRank) return;
  sums_.emplace(FeatureMap(std::move(primal)), FeatureMap(std::move(dual)));
}

IVBANDIT_INLINE void PublishedLearner::add_log(const Log& log, const Execution& execution) {
  check_layout(Layout::of(log), 1);
  const RowMatrix X = log.inputs();
  const MatrixView Z(log.instruments.values().begin(), X.rows(), log.instruments.cols());
  const RowMatrix W = side_by_side(log.rewards.vector(), Z.matrix());
  fit_rows({X, log.rewards, W, {}}, execution);
}

IVBANDIT_INLINE void PublishedLearner::refit(const Execution& execution) {
  if (sums_) sum_rows();
  if (sums_ && sums_->weight() > 0) {
    const auto features =
        static_cast<double>(std::max(sums_->primal().size(), sums_->dual().size()));
    const double r = rate(sums_->weight(), features);
    publish(sums_->solve(settings_.lambdas(r), execution), r);
    sums_->clear();
  } else if (rows_.size() > 0) {  // An empty epoch keeps the last fit.
    fit_rows(rows_.view(), execution);
    rows_.clear();
  }
  ++epoch_;
}

IVBANDIT_INLINE void PublishedLearner::fit_rows(const Sample& rows, const Execution& execution) {
  const Kernel& kernel = settings_.kernel;
  const Kernel& dual = settings_.dual_kernel;
  const double features = std::max(dimension(kernel, rows.X), dimension(dual, rows.Z));
  const double r =
      rate(static_cast<double>(rows.size()), features, static_cast<double>(rows.X.cols()));
  auto plan = plan_solver(kernel, dual, rows, Solver::kAuto, kDefaultRank, execution);
  publish(run_plan(plan, kernel, dual, rows, settings_.lambdas(r), execution), r);
}

IVBANDIT_INLINE void PublishedLearner::publish(const KernelFunction& function, double r) {
  Posterior next;
  next.features = shared(Features(function.features()));
  next.theta.resize(1 + function.coefficients().size());
  next.theta << function.intercept(), function.coefficients();
  next.precision = settings_.precision(epoch_ + 1, r);
  posterior_ = std::move(next);
}

IVBANDIT_INLINE double PublishedLearner::rate(double n, double features, double d) const {
  if (std::isfinite(features)) return PublishedSettings::finite_rate(n, features);
  const double nu = settings_.smoothness.value_or(
      std::min(settings_.kernel.roughest_nu(), settings_.dual_kernel.roughest_nu()) + d / 2);
  const double guarded = std::max(n, 2.0);  // log 1 = 0 would make gamma infinite.
  return std::pow(std::log(guarded) / guarded, 1 / (2 + d / nu));
}

}  // namespace ivbandit::detail
