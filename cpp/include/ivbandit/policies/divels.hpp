// DIV-ELS exactly as Gong and Zhang publish it (Algorithms 1 and 3), bias included.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "ivbandit/kernels/features.hpp"
#include "ivbandit/kernels/split_features.hpp"
#include "ivbandit/policies/policy.hpp"
#include "ivbandit/regression/iv/solvers.hpp"

namespace ivbandit {

struct DIVELSOptions : PolicyOptions {
  Kernel kernel;       // Reads [context, action].
  Kernel dual_kernel;  // Reads [reward, instrument].
  double eta = 50;
  double eta1 = 1;
  double eta2 = 1;
  double delta = 0.1;
  Schedule schedule = Schedule::doubling();
  std::optional<double> smoothness;  // nu of Algorithm 3, in place of the kernels' own.

  void serialize(detail::Archive& archive) {
    PolicyOptions::serialize(archive);
    archive(kernel, dual_kernel, eta, eta1, eta2, delta, schedule, smoothness);
  }
};

// Epoch m fits dual IV, with the dual kernel on [y, z], to the n rows of epoch m - 1, and plays by
// inverse gap weighting. Both algorithms follow from a rate r:
//
//   lambda_i = eta_i r,      gamma = sqrt(eta K / log(2 m^2 / delta)) / r
//
//   r = sqrt(D / n)                       D exact features on the larger side  (Algorithm 1)
//   r = (log n / n)^(nu / (2 nu + d))     either kernel of infinite rank       (Algorithm 3)
class DIVELS final : public Policy {
 public:
  explicit DIVELS(DIVELSOptions options = {})
      : Policy(options, options.schedule, Clock::kDecisions,
               {options.kernel.largest_input(), options.dual_kernel.largest_input(),
                options.dual_kernel.largest_input()}),
        options_(std::move(options)) {
    detail::require_positive(options_.eta, "eta");
    detail::require_non_negative(options_.eta1, "eta1");
    detail::require_non_negative(options_.eta2, "eta2");
    detail::require(options_.delta > 0 && options_.delta < 1,
                    "delta must lie strictly between 0 and 1, got ", options_.delta);
    if (options_.smoothness) detail::require_positive(*options_.smoothness, "smoothness");
  }

  std::unique_ptr<Policy> fresh(std::uint64_t seed) const override {
    return reseeded<DIVELS>(options_, seed);
  }

  double gamma(Index arms) const {
    return gamma_per_root_arm_ ? *gamma_per_root_arm_ * std::sqrt(static_cast<double>(arms)) : 1;
  }

  const DIVELSOptions& options() const override { return options_; }

 protected:
  void serialize_state(detail::Archive& archive, const detail::Layout& layout) override {
    archive(rows_, sums_, function_, gamma_per_root_arm_);
    function_.features().check(archive, layout.inputs());
    if (sums_) sums_->check(archive, rows_.view());
    const Sample rows = rows_.view();
    archive.check(!playing()
                      ? !sums_ && rows.size() == 0
                      : rows.X.cols() == layout.inputs() &&
                            rows.Z.cols() == 1 + layout.instrument && rows.sample_weight.empty());
  }

  void check_layout(const detail::Layout& layout, Index /*arms*/) const override {
    options_.kernel.check(layout.inputs());
    options_.dual_kernel.check(1 + layout.instrument);
  }

  void prepare(const detail::Layout& layout) override {
    rows_ = detail::SampleStore(layout.inputs(), 1 + layout.instrument);
    // Small polynomial maps need no data, so their rows can stream into sums.
    if (options_.kernel.uses(detail::Shape::kDelta) ||
        options_.dual_kernel.uses(detail::Shape::kDelta))
      return;
    auto primal = detail::expand_exactly(options_.kernel, rows_.view().X);
    auto dual = detail::expand_exactly(options_.dual_kernel, rows_.view().Z);
    if (std::max(primal.dimension, dual.dimension) > detail::kDefaultRank) return;
    sums_.emplace(detail::FeatureMap(std::move(primal)), detail::FeatureMap(std::move(dual)));
  }

  void assign_probabilities(const Rounds& rounds, double* out) override {
    estimate(inputs_of(rounds), Eigen::Map<Vector>(out, rounds.size * rounds.arms));
    explore(rounds, out);
  }

  bool assign_for_shared_arms(const Rounds& rounds, double* out) override {
    if (!split_.has_arms(rounds.actions)) {
      if (!split_.set_arms(function_.features(), rounds.contexts.cols(), rounds.actions))
        return false;
      split_.set_coefficients(function_.coefficients());
    }
    split_.set_contexts(rounds.contexts, rounds.size);
    split_.evaluate(function_.intercept(), out);
    explore(rounds, out);
    return true;
  }

  void learn(const detail::PlayedRound& round, Index taken, double reward,
             const Execution& /*execution*/) override {
    rows_.add(round.context, round.actions.row(taken), reward, {&reward, 1},
              round.instrument(taken));
    if (sums_ && rows_.size() >= 4 * detail::kBlockRows) fold_rows(*sums_);
  }

  // The paper has no logs. One is treated as an epoch of its own, and forgotten like any other.
  void learn_log(const Log& log, const Execution& execution) override {
    check_layout(detail::Layout::of(log), 1);
    const RowMatrix X = log.inputs();
    const MatrixView Z(log.instruments.values().begin(), X.rows(), log.instruments.cols());
    const RowMatrix W = detail::side_by_side(log.rewards.vector(), Z.matrix());
    fit_rows({X, log.rewards, W, {}}, execution);
  }

  void refit(const Execution& execution) override {
    if (sums_) fold_rows(*sums_);
    if (sums_ && sums_->weight() > 0) {
      const auto features =
          static_cast<double>(std::max(sums_->primal().size(), sums_->dual().size()));
      const double r = rate(sums_->weight(), features);
      adopt_fit(sums_->solve(lambdas(r), execution), r);
      sums_->clear();
    } else if (rows_.size() > 0) {  // An empty epoch keeps the last fit.
      fit_rows(rows_.view(), execution);
      rows_.clear();
    }
  }

  void estimate(const MatrixIn& X, VectorOut out) override { function_.evaluate(X, out, scratch_); }

 private:
  // In place: estimates (n, K) in, probabilities out.
  void explore(const Rounds& rounds, double* scores) const {
    if (rounds.available.empty()) return weigh_gaps(rounds, gamma(rounds.arms), scores);
    for (Index i = 0; i < rounds.size; ++i) {
      const Rounds round = rounds.segment(i, 1);
      const auto playable = static_cast<Index>(round.available.matrix().sum());
      weigh_gaps(round, gamma(playable), scores + i * rounds.arms);
    }
  }

  void fold_rows(detail::FeatureSolver& sums) {
    sums.add(rows_.view());
    rows_.clear();
  }

  void fit_rows(const Sample& rows, const Execution& execution) {
    const double features =
        std::max(dimension(options_.kernel, rows.X), dimension(options_.dual_kernel, rows.Z));
    const double r =
        rate(static_cast<double>(rows.size()), features, static_cast<double>(rows.X.cols()));
    auto plan = detail::plan_solver(options_.kernel, options_.dual_kernel, rows, Solver::kAuto,
                                    detail::kDefaultRank, execution);
    adopt_fit(
        detail::run_plan(plan, options_.kernel, options_.dual_kernel, rows, lambdas(r), execution),
        r);
  }

  void adopt_fit(detail::KernelFunction function, double r) {
    function_ = std::move(function);
    split_.forget();
    const auto m = static_cast<double>(epoch() + 1);
    gamma_per_root_arm_ = std::sqrt(options_.eta / std::log(2 * m * m / options_.delta)) / r;
  }

  detail::Lambdas lambdas(double r) const { return {options_.eta1 * r, options_.eta2 * r}; }

  // d matters only where the features are infinitely many.
  double rate(double n, double features, double d = 0) const {
    if (std::isfinite(features)) return std::sqrt(features / n);
    const double nu = options_.smoothness.value_or(
        std::min(options_.kernel.roughest_nu(), options_.dual_kernel.roughest_nu()) + d / 2);
    const double guarded = std::max(n, 2.0);  // log 1 = 0 would make gamma infinite.
    return std::pow(std::log(guarded) / guarded, 1 / (2 + d / nu));
  }

  DIVELSOptions options_;
  detail::SampleStore rows_;  // This epoch's rows that are not in sums_.
  std::optional<detail::FeatureSolver> sums_;
  detail::KernelFunction function_;
  std::optional<double> gamma_per_root_arm_;
  detail::Scratch scratch_;
  detail::SplitFeatures split_;
};

}  // namespace ivbandit
