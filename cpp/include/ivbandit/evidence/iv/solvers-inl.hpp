#pragma once

#include <utility>

#include "ivbandit/evidence/iv/solvers.hpp"

namespace ivbandit::detail {

// The cheaper exact solver, unless both would take more than a few seconds and a low rank less.
inline Solver cheapest_solver(double rows, double primal_features, double dual_features) {
  // Costs are counts of multiply-adds.
  constexpr double kNegligible = 1e7;
  constexpr double kAffordable = 1e11;
  const auto feature_cost = [&](double p, double q) {
    return rows * q * (p + q / 2) + p * q * (p + q) / 2 + (p * p * p + q * q * q) / 6;
  };
  const double features = std::max(primal_features, dual_features) <= limits::kFeatures
                              ? feature_cost(primal_features, dual_features)
                              : kInfinity;
  const double rank = std::min(rows, dual_features);
  const double dense =
      rows <= limits::kDenseRows ? rows * rows * (rank + 20) + 2 * rows * rank * rank : kInfinity;
  const double low_rank = 2 * feature_cost(kDefaultRank, kDefaultRank);
  if (std::min(features, dense) > std::max(kAffordable, 16 * low_rank)) return Solver::kLowRank;
  // Gram matrices mix features of all sizes in one number, so features are the more accurate.
  return features <= std::max(4 * dense, kNegligible) ? Solver::kFeatures : Solver::kDense;
}

IVBANDIT_INLINE SolverPlan plan_solver(const Kernel& kernel, const Kernel& dual_kernel,
                                       const Sample& sample, Solver solver, Index rank,
                                       const Execution& execution) {
  ExactExpansion primal = expand_exactly(kernel, sample.X);
  ExactExpansion dual = expand_exactly(dual_kernel, sample.Z);
  if (solver == Solver::kAuto) {
    solver = cheapest_solver(static_cast<double>(sample.size()), primal.dimension, dual.dimension);
  }
  if (solver == Solver::kFeatures) {
    return {solver, FeatureSolver(FeatureMap(std::move(primal)), FeatureMap(std::move(dual)))};
  }
  if (solver == Solver::kLowRank) {
    return {solver, feature_solver(kernel, dual_kernel, sample, rank, execution)};
  }
  require(sample.size() <= limits::kDenseRows, "the dense solver takes at most ",
          limits::kDenseRows, " rows, got ", sample.size(), "; use the low_rank solver");
  return {};
}

}  // namespace ivbandit::detail
