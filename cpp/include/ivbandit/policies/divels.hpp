// DIV-ELS exactly as Gong and Zhang publish it (Algorithms 1 and 3), bias included.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "ivbandit/policies/policy.hpp"
#include "ivbandit/regression/solvers.hpp"

namespace ivbandit {

struct DIVELSOptions : PolicyOptions {
  double eta = 50;
  double eta1 = 1;
  double eta2 = 1;
  double delta = 0.1;
  Schedule schedule = Schedule::doubling();
  std::optional<double> smoothness;  // nu of Algorithm 3, in place of the kernels' own.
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
  DIVELS(Kernel kernel, Kernel dual_kernel, DIVELSOptions options = {})
      : Policy(options, options.schedule,
               {kernel.largest_input(), dual_kernel.largest_input(), dual_kernel.largest_input()}),
        kernel_(std::move(kernel)),
        dual_kernel_(std::move(dual_kernel)),
        options_(std::move(options)) {
    detail::require_positive(options_.eta, "eta");
    detail::require_non_negative(options_.eta1, "eta1");
    detail::require_non_negative(options_.eta2, "eta2");
    detail::require(options_.delta > 0 && options_.delta < 1,
                    "delta must lie strictly between 0 and 1, got ", options_.delta);
    if (options_.smoothness) detail::require_positive(*options_.smoothness, "smoothness");
  }

  std::unique_ptr<Policy> fresh(std::uint64_t seed) const override {
    DIVELSOptions options = options_;
    options.seed = seed;
    return std::make_unique<DIVELS>(kernel_, dual_kernel_, std::move(options));
  }

  double gamma(Index arms) const {
    return gamma_per_root_arm_ ? *gamma_per_root_arm_ * std::sqrt(static_cast<double>(arms)) : 1;
  }

 protected:
  void check_layout(const detail::Layout& layout) const override {
    kernel_.check(layout.inputs());
    dual_kernel_.check(1 + layout.instrument);
  }

  void prepare(const detail::Layout& layout) override {
    rows_ = detail::SampleStore(layout.inputs(), 1 + layout.instrument);
    // Small polynomial maps need no data, so their rows can stream into sums.
    if (kernel_.uses(detail::Shape::kDelta) || dual_kernel_.uses(detail::Shape::kDelta)) return;
    auto primal = detail::expand_exactly(kernel_, rows_.view().X);
    auto dual = detail::expand_exactly(dual_kernel_, rows_.view().Z);
    if (std::max(primal.dimension, dual.dimension) > detail::kDefaultRank) return;
    sums_.emplace(FeatureMap(std::move(primal)), FeatureMap(std::move(dual)));
  }

  void assign_probabilities(const Rounds& rounds, double* out) override {
    const Index K = rounds.arms;
    estimate(inputs_of(rounds), Eigen::Map<Vector>(out, rounds.size * K));
    if (rounds.available.empty()) {
      weigh_gaps(rounds, gamma(K), out);
      return;
    }
    for (Index i = 0; i < rounds.size; ++i) {
      const Rounds round = rounds.segment(i, 1);
      weigh_gaps(round, gamma(static_cast<Index>(round.available.matrix().sum())), out + i * K);
    }
  }

  void learn(const detail::PlayedRound& round, Index taken, double reward) override {
    rows_.add(round.context, round.actions.row(taken), reward, {&reward, 1},
              round.instrument(taken));
    if (sums_ && rows_.size() == detail::kBlockRows) fold_rows(*sums_);
  }

  void refit(const Execution& execution) override {
    const double n = static_cast<double>(rows_.size()) + (sums_ ? sums_->weight() : 0);
    if (n == 0) return;  // An empty epoch keeps the last fit.
    const double r = rate(n);
    const detail::Lambdas lambdas{options_.eta1 * r, options_.eta2 * r};
    if (sums_) {
      fold_rows(*sums_);
      function_ = sums_->solve(lambdas, execution);
      sums_->clear();
    } else {
      auto plan = detail::plan_solver(kernel_, dual_kernel_, rows_.view(), Solver::kAuto,
                                      detail::kDefaultRank, execution);
      function_ = detail::run_plan(plan, kernel_, dual_kernel_, rows_.view(), lambdas, execution);
      rows_.clear();
    }
    const auto m = static_cast<double>(epoch() + 1);
    gamma_per_root_arm_ = std::sqrt(options_.eta / std::log(2 * m * m / options_.delta)) / r;
  }

  void estimate(const MatrixIn& X, VectorOut out) override { function_.evaluate(X, out, scratch_); }

 private:
  void fold_rows(detail::FeatureSolver& sums) {
    sums.add(rows_.view());
    rows_.clear();
  }

  double rate(double n) const {
    const Sample rows = rows_.view();
    const double features =
        sums_ ? static_cast<double>(std::max(sums_->primal().size(), sums_->dual().size()))
              : std::max(dimension(kernel_, rows.X), dimension(dual_kernel_, rows.Z));
    if (std::isfinite(features)) return std::sqrt(features / n);
    const auto d = static_cast<double>(rows.X.cols());
    const double nu = options_.smoothness.value_or(
        std::min(kernel_.roughest_nu(), dual_kernel_.roughest_nu()) + d / 2);
    const double guarded = std::max(n, 2.0);  // log 1 = 0 would make gamma infinite.
    return std::pow(std::log(guarded) / guarded, 1 / (2 + d / nu));
  }

  Kernel kernel_;
  Kernel dual_kernel_;
  DIVELSOptions options_;
  detail::SampleStore rows_;  // This epoch's rows that are not in sums_.
  std::optional<detail::FeatureSolver> sums_;
  KernelFunction function_;
  std::optional<double> gamma_per_root_arm_;
  detail::Scratch scratch_;
};

}  // namespace ivbandit
