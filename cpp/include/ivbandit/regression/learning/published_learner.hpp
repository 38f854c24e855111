// The learner of DIV-ELS, exactly as Gong and Zhang publish it (Algorithms 1 and 3), bias included.
#pragma once

#include <optional>
#include <utility>

#include "ivbandit/regression/iv/solvers.hpp"
#include "ivbandit/regression/learning/no_learner.hpp"

namespace ivbandit::detail {

// As in DIVELSOptions.
struct PublishedSettings {
  Kernel kernel;
  Kernel dual_kernel;
  double eta = 0;
  double eta1 = 0;
  double eta2 = 0;
  double delta = 0;
  std::optional<double> smoothness;
};

// Epoch m fits dual IV, with the dual kernel on [y, z], to the n rows of epoch m - 1. Both
// algorithms follow from a rate r:
//
//   lambda_i = eta_i r,      gamma^2 = K precision,      precision = eta / (log(2 m^2 / delta) r^2)
//
//   r = sqrt(D / n)                       D exact features on the larger side  (Algorithm 1)
//   r = (log n / n)^(nu / (2 nu + d))     either kernel of infinite rank       (Algorithm 3)
class PublishedLearner : public NoLearner {
 public:
  explicit PublishedLearner(PublishedSettings settings) : settings_(std::move(settings)) {
    require_positive(settings_.eta, "eta");
    require_non_negative(settings_.eta1, "eta1");
    require_non_negative(settings_.eta2, "eta2");
    require(settings_.delta > 0 && settings_.delta < 1,
            "delta must lie strictly between 0 and 1, got ", settings_.delta);
    if (settings_.smoothness) require_positive(*settings_.smoothness, "smoothness");
  }

  Needs needs() const {
    const double dual = settings_.dual_kernel.largest_input();
    return {{settings_.kernel.largest_input(), dual, dual}};
  }

  void check_layout(const Layout& layout, Index /*arms*/) const {
    settings_.kernel.check(layout.inputs());
    settings_.dual_kernel.check(1 + layout.instrument);
  }

  void start(const Layout& layout) {
    rows_ = SampleStore(layout.inputs(), 1 + layout.instrument);
    // Small polynomial maps need no data, so their rows can stream into sums.
    if (settings_.kernel.uses(Shape::kDelta) || settings_.dual_kernel.uses(Shape::kDelta)) return;
    auto primal = expand_exactly(settings_.kernel, rows_.view().X);
    auto dual = expand_exactly(settings_.dual_kernel, rows_.view().Z);
    if (std::max(primal.dimension, dual.dimension) > kDefaultRank) return;
    sums_.emplace(FeatureMap(std::move(primal)), FeatureMap(std::move(dual)));
  }

  void add(const RewardedRound& round, const Execution& /*execution*/) {
    rows_.add(round.context, round.actions[round.taken], round.reward, {&round.reward, 1},
              round.instrument(round.taken));
    if (sums_ && rows_.size() >= 4 * kBlockRows) sum_rows();
  }

  // The paper has no logs. One is treated as an epoch of its own, and forgotten like any other.
  void add_log(const Log& log, const Execution& execution) {
    check_layout(Layout::of(log), 1);
    const RowMatrix X = log.inputs();
    const MatrixView Z(log.instruments.values().begin(), X.rows(), log.instruments.cols());
    const RowMatrix W = side_by_side(log.rewards.vector(), Z.matrix());
    fit_rows({X, log.rewards, W, {}}, execution);
  }

  void refit(const Execution& execution) {
    if (sums_) sum_rows();
    if (sums_ && sums_->weight() > 0) {
      const auto features =
          static_cast<double>(std::max(sums_->primal().size(), sums_->dual().size()));
      const double r = rate(sums_->weight(), features);
      publish(sums_->solve(lambdas(r), execution), r);
      sums_->clear();
    } else if (rows_.size() > 0) {  // An empty epoch keeps the last fit.
      fit_rows(rows_.view(), execution);
      rows_.clear();
    }
    ++epoch_;
  }

 private:
  friend struct Stored<PublishedLearner>;

  void sum_rows() {
    sums_->add(rows_.view());
    rows_.clear();
  }

  void fit_rows(const Sample& rows, const Execution& execution) {
    const Kernel& kernel = settings_.kernel;
    const Kernel& dual = settings_.dual_kernel;
    const double features = std::max(dimension(kernel, rows.X), dimension(dual, rows.Z));
    const double r =
        rate(static_cast<double>(rows.size()), features, static_cast<double>(rows.X.cols()));
    auto plan = plan_solver(kernel, dual, rows, Solver::kAuto, kDefaultRank, execution);
    publish(run_plan(plan, kernel, dual, rows, lambdas(r), execution), r);
  }

  // The fit of the next epoch.
  void publish(const KernelFunction& function, double r) {
    const auto m = static_cast<double>(epoch_ + 1);
    Posterior next;
    next.features = shared(Features(function.features()));
    next.mean.resize(1 + function.coefficients().size());
    next.mean << function.intercept(), function.coefficients();
    next.precision = settings_.eta / std::log(2 * m * m / settings_.delta) / (r * r);
    posterior_ = std::move(next);
  }

  Lambdas lambdas(double r) const { return {settings_.eta1 * r, settings_.eta2 * r}; }

  // d matters only where the features are infinitely many.
  double rate(double n, double features, double d = 0) const {
    if (std::isfinite(features)) return std::sqrt(features / n);
    const double nu = settings_.smoothness.value_or(
        std::min(settings_.kernel.roughest_nu(), settings_.dual_kernel.roughest_nu()) + d / 2);
    const double guarded = std::max(n, 2.0);  // log 1 = 0 would make gamma infinite.
    return std::pow(std::log(guarded) / guarded, 1 / (2 + d / nu));
  }

  PublishedSettings settings_;
  Index epoch_ = 1;
  SampleStore rows_;  // This epoch's rows that are not in sums_.
  std::optional<FeatureSolver> sums_;
};

}  // namespace ivbandit::detail
