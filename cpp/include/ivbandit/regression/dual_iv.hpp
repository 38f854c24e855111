// Dual instrumental-variable regression: the f with  E[y - f(x) | z] = 0.
#pragma once

#include <optional>
#include <utility>

#include "ivbandit/regression/iv/moment_fit.hpp"

namespace ivbandit {

// What the dual kernel reads: z, or [y, z] as published. The second is biased.
enum class Dual : std::uint8_t { kInstrument, kOutcomeAndInstrument };

// kernel, dual_kernel, lambda_dual and lambda_primal are chosen from the data when left empty.
struct DualIVOptions : detail::IVSettings {
  Dual dual = Dual::kInstrument;
  Solver solver = Solver::kAuto;
  std::optional<Index> rank;  // The most landmarks of a low-rank map.

  // Kept for whoever loads the model. It reads columns by position.
  std::vector<std::string> column_names = {};
  std::vector<std::string> instrument_names = {};
};

// What a fit used.
struct DualIVSummary {
  Solver solver = Solver::kAuto;
  double lambda_dual = 0;
  double lambda_primal = 0;
  Vector lengthscales;  // Of the default kernels; empty for given ones.
  Vector dual_lengthscales;
};

// Raw rows are kept up to detail::KeptRows::kCap, and the feature maps are chosen anew whenever
// their number doubles. Past the cap the maps are frozen, and rows stream into sums.
// A call that throws leaves the model as it was. One thread at a time may use a model.
class DualIV {
 public:
  explicit DualIV(DualIVOptions options = {}) : options_(std::move(options)) {
    detail::require_non_negative(options_.lambda_dual.value_or(0), "lambda_dual");
    detail::require_non_negative(options_.lambda_primal.value_or(0), "lambda_primal");
    detail::require_between<Index>(options_.rank.value_or(1), 1, limits::kFeatures, "rank");
  }

  void fit(const Sample& sample, const Execution& execution = {}) {
    DualIV fitted(options_);
    fitted.partial_fit(sample, execution);
    fitted.solved(execution);
    *this = std::move(fitted);
  }

  // Adds rows. The solve waits until its result is needed.
  void partial_fit(Sample sample, const Execution& execution = {}) {
    RowMatrix joined;
    check_and_join(sample, joined);
    if (kept_.seen() == 0) kept_ = detail::KeptRows(sample.X.cols(), sample.Z.cols());
    const Index total = kept_.seen() + sample.size();
    const bool outgrown = total >= 2 * designed_at_ || total > detail::KeptRows::kCap || !sums_ ||
                          (options_.all_given() && depends_on_data());
    if (kept_.complete() && outgrown) {
      redesign(sample, execution);
      designed_at_ = total;
    } else {
      detail::FeatureSolver sums = *sums_;
      sums.add(sample, execution);
      sums_ = std::move(sums);
    }
    kept_.add(sample);
    solution_.reset();
    errors_.reset();
  }

  Vector predict(MatrixView X, const Execution& execution = {}) {
    check_points(X);
    return solved(execution).function(X, execution);
  }

  // Standard errors of f(X). They allow for unequal noise, and for what the penalty leaves open.
  Vector std_errors(MatrixView X, const Execution& execution = {}) {
    check_points(X);
    return errors(execution)(X, execution);
  }

  // sum_i weights_i f(x_i) and its variance: a mean, say, or a difference.
  std::pair<double, double> combination(MatrixView X, Span<double> weights,
                                        const Execution& execution = {}) {
    detail::require(weights.size() == X.rows(), "X has ", X.rows(), " rows but there are ",
                    weights.size(), " weights");
    detail::require_finite(weights, "weights");
    const Vector values = predict(X, execution);
    return {std::inner_product(weights.begin(), weights.end(), values.data(), 0.0),
            errors(execution).variance_of_sum(X, weights, execution)};
  }

  const DualIVSummary& summary(const Execution& execution = {}) {
    check_points({nullptr, 0, kept_.view().X.cols()});
    return solved(execution).summary;
  }

  const DualIVOptions& options() const { return options_; }

  Index columns() const { return kept_.view().X.cols(); }

 private:
  friend struct detail::Stored<DualIV>;

  struct Solution {
    detail::KernelFunction function;
    DualIVSummary summary;
  };

  void check_and_join(Sample& sample, RowMatrix& joined) const {
    const double largest_z = detail::largest_input(options_.dual_kernel);
    detail::check_sample(sample, detail::largest_input(options_.kernel), largest_z);

    if (options_.dual == Dual::kOutcomeAndInstrument) {
      detail::require_finite(sample.y, "y", largest_z);
      joined = detail::side_by_side(sample.y.vector(), sample.Z.matrix());
      sample.Z = joined;
    }
    check_kernels(sample);
    if (kept_.seen() > 0) kept_.view().require_same_columns(sample);
  }

  void check_kernels(const Sample& sample) const {
    if (options_.kernel) options_.kernel->check(sample.X.cols());
    if (options_.dual_kernel) options_.dual_kernel->check(sample.Z.cols());
  }

  void check_points(MatrixView X) const {
    detail::check_fitted_points(X, kept_.seen() > 0 ? kept_.view().X.cols() : 0,
                                detail::largest_input(options_.kernel));
  }

  bool depends_on_data() const {
    return sums_->primal().depends_on_data() || sums_->dual().depends_on_data();
  }

  // New maps and sums, for the kept rows followed by `sample`.
  void redesign(const Sample& sample, const Execution& execution) {
    detail::SampleStore store(sample.X.cols(), sample.Z.cols());
    const Sample all = detail::joined(kept_.view(), sample, store);
    detail::SolverPlan plan;
    detail::Design design;
    if (options_.all_given()) {
      plan = detail::plan_solver(*options_.kernel, *options_.dual_kernel, all, options_.solver,
                                 options_.rank.value_or(detail::kDefaultRank), execution);
    } else {
      design = detail::choose_design(options_, all, tuned_rank(all), execution);
      const bool exact = !design.primal->map().landmarks() && !design.first_stage.map.landmarks();
      plan = {exact ? Solver::kFeatures : Solver::kLowRank, design.empty_sums()};
      if (options_.solver != Solver::kAuto) plan.solver = options_.solver;
    }
    if (plan.features) plan.features->add(all, execution);
    solver_ = plan.solver;
    sums_ = std::move(plan.features);
    design_ = std::move(design);
  }

  // Tuning works on features. Those of every row make it the dense fit.
  Index tuned_rank(const Sample& all) const {
    if (options_.solver == Solver::kFeatures) {
      detail::require(
          options_.kernel && options_.dual_kernel,
          "the features solver needs both kernels given: the default has infinite rank");
      return (std::max(detail::FeatureMap::exact(*options_.kernel, all.X).size(),
                       detail::FeatureMap::exact(*options_.dual_kernel, all.Z).size()) +
              4) /
             4;
    }
    if (options_.solver != Solver::kDense) return options_.rank.value_or(detail::kTunedRank);
    detail::require(all.size() <= limits::kFeatures / 2,
                    "with settings left to tune, the dense solver takes at most ",
                    limits::kFeatures / 2, " rows, got ", all.size(), "; use the low_rank solver");
    return all.size();
  }

  const Solution& solved(const Execution& execution) {
    if (solution_) return *solution_;
    if (options_.all_given()) {
      const detail::Lambdas lambdas{*options_.lambda_dual, *options_.lambda_primal};
      return solution_.emplace(
          Solution{sums_ ? sums_->solve(lambdas, execution)
                         : detail::solve_dense(*options_.kernel, *options_.dual_kernel,
                                               kept_.view(), lambdas, execution),
                   {solver_, lambdas.dual, lambdas.primal, {}, {}}});
    }
    const detail::MomentFit fit(*sums_, kept_.view(), options_, design_, execution);
    return solution_.emplace(
        Solution{fit.function(),
                 {solver_, fit.lambda_dual(), fit.lambda_primal(),
                  design_.default_kernel.lengthscales(), design_.first_stage.lengthscales}});
  }

  const detail::ErrorModel& errors(const Execution& execution) {
    return errors_ ? *errors_ : errors_.emplace(error_model(execution));
  }

  detail::ErrorModel error_model(const Execution& execution) const {
    const Sample rows = kept_.view();
    if (sums_) return detail::MomentFit(*sums_, rows, options_, design_, execution).error_model();
    // A dense fit has no features, so its errors are those of its nearest low-rank twin.
    detail::FeatureSolver sums = detail::feature_solver(*options_.kernel, *options_.dual_kernel,
                                                        rows, 2 * detail::kDefaultRank, execution);
    sums.add(rows, execution);
    return detail::MomentFit(sums, rows, options_, design_, execution).error_model();
  }

  DualIVOptions options_;
  detail::KeptRows kept_;
  Index designed_at_ = 0;
  Solver solver_ = Solver::kAuto;
  detail::Design design_;
  std::optional<detail::FeatureSolver> sums_;  // The dense solver has none.
  std::optional<Solution> solution_;
  std::optional<detail::ErrorModel> errors_;
};

}  // namespace ivbandit
