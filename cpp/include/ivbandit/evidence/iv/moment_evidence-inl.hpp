#pragma once

#include "ivbandit/evidence/iv/moment_evidence.hpp"
#include "ivbandit/evidence/iv/moment_fit.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE MomentEvidence MomentEvidence::of(const MomentSettings& settings, const Sample& all,
                                                  bool separable, const Execution& execution) {
  SolverPlan plan;
  Design design;
  if (settings.all_given()) {
    plan = plan_solver(*settings.kernel, *settings.dual_kernel, all, settings.solver,
                       settings.rank.value_or(kDefaultRank), execution);
  } else {
    design = choose_design(settings, all, tuned_rank(settings, all), execution, nullptr, separable);
    const bool exact = !design.primal->map().landmarks() && !design.first_stage.map.landmarks();
    plan = {exact ? Solver::kFeatures : Solver::kLowRank, design.empty_sums()};
    if (settings.solver != Solver::kAuto) plan.solver = settings.solver;
  }
  if (plan.features) plan.features->add(all, execution);
  return {plan.solver, std::move(design), std::move(plan.features)};
}

IVBANDIT_INLINE std::pair<KernelFunction, Lambdas> MomentEvidence::solve(
    const MomentSettings& settings, const Sample& kept, const Execution& execution) const {
  if (!settings.all_given()) {
    const MomentFit fit(*sums, kept, settings, design, execution);
    return {fit.function(), {fit.lambda_dual(), fit.lambda_primal()}};
  }
  const Lambdas lambdas{*settings.lambda_dual, *settings.lambda_primal};
  return {sums ? sums->solve(lambdas, execution)
               : solve_dense(*settings.kernel, *settings.dual_kernel, kept, lambdas, execution),
          lambdas};
}

IVBANDIT_INLINE ErrorModel MomentEvidence::error_model(const MomentSettings& settings,
                                                       const Sample& kept,
                                                       const Execution& execution) const {
  if (sums) return MomentFit(*sums, kept, settings, design, execution).error_model();
  // A dense fit has no features, so its errors are those of its nearest low-rank twin.
  FeatureSolver twin =
      feature_solver(*settings.kernel, *settings.dual_kernel, kept, 2 * kDefaultRank, execution);
  twin.add(kept, execution);
  return MomentFit(twin, kept, settings, design, execution).error_model();
}

IVBANDIT_INLINE Index MomentEvidence::tuned_rank(const MomentSettings& settings,
                                                 const Sample& all) {
  if (settings.solver == Solver::kFeatures) {
    require(settings.kernel && settings.dual_kernel,
            "the features solver needs both kernels given: the default has infinite rank");
    return (std::max(FeatureMap::exact(*settings.kernel, all.X).size(),
                     FeatureMap::exact(*settings.dual_kernel, all.Z).size()) +
            4) /
           4;
  }
  if (settings.solver != Solver::kDense) return settings.rank.value_or(kTunedRank);
  require(all.size() <= limits::kFeatures / 2,
          "with settings left to tune, the dense solver takes at most ", limits::kFeatures / 2,
          " rows, got ", all.size(), "; use the low_rank solver");
  return all.size();
}

}  // namespace ivbandit::detail
