// Dual instrumental-variable regression: the f with  E[y - f(x) | z] = 0.
#pragma once

#include <utility>

#include "ivbandit/regression/solvers.hpp"

namespace ivbandit {

// What the dual kernel reads: z, or [y, z] as published. The second is biased.
enum class Dual : std::uint8_t { kInstrument, kOutcomeAndInstrument };

struct DualIVOptions {
  Kernel kernel = Kernel::linear();
  Kernel dual_kernel = Kernel::linear();
  double lambda_dual = 0;
  double lambda_primal = 0;
  Dual dual = Dual::kInstrument;
  Solver solver = Solver::kAuto;
  Index rank = detail::kDefaultRank;
};

class DualIV {
 public:
  explicit DualIV(DualIVOptions options) : options_(std::move(options)) {
    detail::require_non_negative(options_.lambda_dual, "lambda_dual");
    detail::require_non_negative(options_.lambda_primal, "lambda_primal");
    detail::require_between<Index>(options_.rank, 1, limits::kFeatures, "rank");
  }

  void fit(Sample sample, const Execution& execution = {}) {
    const auto& [kernel, dual_kernel, lambda_dual, lambda_primal, dual, solver, rank] = options_;
    detail::check_sample(sample, kernel.largest_input(), dual_kernel.largest_input());
    RowMatrix joined;
    if (dual == Dual::kOutcomeAndInstrument) {
      detail::require_finite(sample.y, "y", dual_kernel.largest_input());
      joined.resize(sample.size(), 1 + sample.Z.cols());
      joined << sample.y.vector(), sample.Z.matrix();
      sample.Z = joined;
    }
    kernel.check(sample.X.cols());
    dual_kernel.check(sample.Z.cols());
    auto plan = detail::plan_solver(kernel, dual_kernel, sample, solver, rank, execution);
    function_ = detail::run_plan(plan, kernel, dual_kernel, sample, {lambda_dual, lambda_primal},
                                 execution);
    solver_ = plan.solver;
    columns_ = sample.X.cols();
  }

  Vector predict(MatrixView X, const Execution& execution = {}) const {
    detail::require(columns_ >= 0, "the model has not been fitted");
    detail::require(X.cols() == columns_, "the model was fitted on ", columns_,
                    " columns but X has ", X.cols());
    detail::check_points(options_.kernel, X, "X");
    return function_(X, execution);
  }

  Solver solver() const { return solver_; }

 private:
  DualIVOptions options_;
  KernelFunction function_;
  Solver solver_ = Solver::kAuto;
  Index columns_ = -1;
};

}  // namespace ivbandit
