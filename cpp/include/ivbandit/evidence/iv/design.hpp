// Chooses, from the data, whichever feature maps and dual penalty the user has left open.
#pragma once

#include <optional>

#include "ivbandit/evidence/iv/feature_solver.hpp"
#include "ivbandit/evidence/iv/first_stage.hpp"
#include "ivbandit/model/lengthscales.hpp"

namespace ivbandit::detail {

// What is empty is chosen from the data.
struct IVSettings {
  std::optional<Kernel> kernel;
  std::optional<Kernel> dual_kernel;
  std::optional<double> lambda_dual;
  std::optional<double> lambda_primal;

  // The columns of X that have been set, if the default kernels are to skip the others, and those
  // of Z likewise. Empty stands for all.
  Picks columns = {};

  bool all_given() const { return kernel && dual_kernel && lambda_dual && lambda_primal; }
  bool none_given() const { return !kernel && !dual_kernel && !lambda_dual && !lambda_primal; }
  bool uses_leftovers() const { return !kernel && !lambda_primal; }
};

// The most landmarks of a tuned fit, by default. Instruments seldom identify more.
inline constexpr Index kTunedRank = 256;

struct Design {
  FeaturesPtr primal;
  DefaultKernel default_kernel;  // Unused where a kernel is given.
  FirstStage first_stage;
  ControlTerms controls;
  bool separable = false;  // As in SecondStage.

  FeatureSolver empty_sums() const { return {primal->map(), first_stage.map, controls}; }
};

// The first stage on the tuning rows: whitened dual features, and the control terms that follow.
struct TuningProjection {
  Matrix Q;  // (n, m), in the row space.
  ControlTerms terms;
  Matrix controls;  // Their values, in the row space.

  TuningProjection(const FirstStage& first_stage, const Sample& rows, const RowSpace& space,
                   bool with_controls);
};

// `primal`, if there is one, is used in place of settings.kernel.
Design choose_design(const IVSettings& settings, const Sample& sample, Index rank,
                     const Execution& execution, FeaturesPtr primal = nullptr,
                     bool separable = false);

}  // namespace ivbandit::detail
