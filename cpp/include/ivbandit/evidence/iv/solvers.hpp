// Picks a dual IV solver for given kernels, and runs it.
#pragma once

#include <optional>

#include "ivbandit/evidence/iv/dense_solver.hpp"

namespace ivbandit {

enum class Solver : std::uint8_t { kAuto, kFeatures, kDense, kLowRank };

namespace detail {

inline constexpr Index kDefaultRank = 512;

// Empty sums over exact features where a kernel has at most `rank` of them, else over landmarks.
inline FeatureSolver feature_solver(const Kernel& kernel, const Kernel& dual_kernel,
                                    const Sample& sample, Index rank,
                                    const Execution& execution = {}) {
  return {FeatureMap::within(kernel, sample.X, rank, rank, execution),
          FeatureMap::within(dual_kernel, sample.Z, rank, rank, execution)};
}

// The solver for one sample, with its empty sums unless it is the dense one.
struct SolverPlan {
  Solver solver = Solver::kDense;
  std::optional<FeatureSolver> features;
};

SolverPlan plan_solver(const Kernel& kernel, const Kernel& dual_kernel, const Sample& sample,
                       Solver solver, Index rank, const Execution& execution = {});

// Adds the sample to the plan's sums, if it has any, and solves.
inline KernelFunction run_plan(SolverPlan& plan, const Kernel& kernel, const Kernel& dual_kernel,
                               const Sample& sample, const Lambdas& lambdas,
                               const Execution& execution = {}) {
  if (!plan.features) return solve_dense(kernel, dual_kernel, sample, lambdas, execution);
  plan.features->add(sample, execution);
  return plan.features->solve(lambdas, execution);
}

}  // namespace detail
}  // namespace ivbandit
