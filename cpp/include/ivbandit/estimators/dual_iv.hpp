// Dual instrumental-variable regression: the f with  E[y - f(x) | z] = 0.
// Under a link it is a control function instead, and f is the mean of y had x been set.
#pragma once

#include <optional>
#include <utility>

#include "ivbandit/evidence/control/linked_stream.hpp"
#include "ivbandit/evidence/iv/input_map.hpp"
#include "ivbandit/evidence/iv/moment_evidence.hpp"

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

  // It sets the link and the range of y. Empty: the link follows the data, unless a kernel or a
  // penalty is given, and then it is the identity.
  std::optional<FamilyKind> family = {};
};

// What a fit used.
struct DualIVSummary {
  Solver solver = Solver::kAuto;
  double lambda_dual = 0;
  double lambda_primal = 0;
  Vector lengthscales;  // Of the default kernels; empty for given ones.
  Vector dual_lengthscales;
};

namespace detail {

// A weighted sum of f, with the error  slopes . (the coefficients' errors)  and one of its own.
struct Combination {
  double value = 0;
  Vector slopes;
  double own_variance = 0;
};

struct DualIVGrowth;
struct LogModel;

}  // namespace detail

// Raw rows are kept up to detail::KeptRows::kCap, and the feature maps are chosen anew whenever
// their number doubles. Past the cap the maps are frozen, and rows stream into sums.
// A call that throws leaves the model as it was. One thread at a time may use a model.
class DualIV {
 public:
  explicit DualIV(DualIVOptions options = {});
  void fit(const Sample& sample, const Execution& execution = {});

  // Adds rows. The solve waits until its result is needed.
  void partial_fit(Sample sample, const Execution& execution = {});
  Vector predict(MatrixView X, const Execution& execution = {});

  // Standard errors of f(X). They allow for unequal noise, and for what the penalty leaves open.
  Vector std_errors(MatrixView X, const Execution& execution = {});

  // f(X1) - f(X0), row by row,
  Vector effects(MatrixView X0, MatrixView X1, const Execution& execution = {});

  // and its standard errors, from which what is unknown of both alike cancels.
  Vector effect_errors(MatrixView X0, MatrixView X1, const Execution& execution = {});

  // sum_i weights_i f(x_i) and its variance: a mean, say, or a difference.
  std::pair<double, double> combination(MatrixView X, Span<double> weights,
                                        const Execution& execution = {});

  // The same in parts, from which the covariances of several follow.
  detail::Combination combined(MatrixView X, Span<double> weights, const Execution& execution = {});
  const Matrix& coefficient_covariance(const Execution& execution = {}) {
    return errors(execution).covariance;
  }

  const DualIVSummary& summary(const Execution& execution = {}) {
    check_points({nullptr, 0, kept_.view().X.cols()});
    return solved(execution).summary;
  }

  // "identity", "log" or "logit".
  std::string link() const {
    constexpr std::array<const char*, 3> kLinks{"identity", "log", "logit"};
    return kLinks.at(static_cast<std::size_t>(response().link()));
  }

  // False if the instruments seem unable to tell f from other functions, so that the fit rests on
  // its penalty. A fit with every setting given is only checked for having enough moments.
  bool identified() const {
    return instruments_identify_ && (linked_ || !moments_.lacks_moments());
  }

  // Whether any column of X was missing from Z, and so taken to be confounded.
  bool has_instruments() const { return !detail::ColumnRoles(kept_.view()).treatments.empty(); }

  const DualIVOptions& options() const { return options_; }

  Index columns() const { return kept_.view().X.cols(); }

 private:
  friend struct detail::Stored<DualIV>;
  friend struct detail::DualIVGrowth;
  friend struct detail::LogModel;

  struct Solution {
    detail::KernelFunction function;  // Under a link, the score.
    DualIVSummary summary;
  };

  void check_and_join(Sample& sample, RowMatrix& joined) const;

  void check_kernels(const Sample& sample) const {
    if (options_.kernel) options_.kernel->check(sample.X.cols());
    if (options_.dual_kernel) options_.dual_kernel->check(sample.Z.cols());
  }

  void check_points(MatrixView X) const {
    detail::check_fitted_points(X, kept_.seen() > 0 ? kept_.view().X.cols() : 0,
                                detail::largest_input(options_.kernel));
  }

  void check_pairs(MatrixView X0, MatrixView X1) const;

  detail::MomentSettings settings() const { return {options_, options_.solver, options_.rank}; }
  bool is_open() const { return options_.none_given() && options_.dual == Dual::kInstrument; }
  bool is_linked_by_family() const {
    return options_.family && options_.family != FamilyKind::kGaussian;
  }
  detail::Response response() const {
    return linked_ ? linked_->regression().response : detail::Response();
  }

  // Each takes mapped points.
  Vector scores(MatrixView X, const Execution& execution) {
    return solved(execution).function(X, execution);
  }
  Vector slopes(MatrixView X, const Execution& execution);

  // New maps and sums, for the kept rows followed by `sample`.
  void redesign(const Sample& sample, const detail::RewardSigns& signs, const Execution& execution);

  // Empty where the link is the identity, or a treatment is discrete.
  std::optional<detail::LinkedStream> linked_fit(detail::FeaturesPtr features, const Sample& all,
                                                 const detail::RewardSigns& signs,
                                                 const Execution& execution) const;

  std::pair<detail::KernelFunction, detail::ErrorModel> solve_linked(
      const Execution& execution) const {
    std::optional<double> ridge = options_.lambda_primal;
    if (ridge) *ridge *= signs_.count;
    return linked_->solve(ridge, execution);
  }

  const Solution& solved(const Execution& execution);
  const detail::ErrorModel& errors(const Execution& execution);

  DualIVOptions options_;
  double least_lead_ = detail::kClearLead;  // Of the logarithm, for it to be the link.
  detail::KeptRows kept_;
  detail::RewardSigns signs_;
  Index designed_at_ = 0;
  detail::InputMap inputs_;
  detail::MomentEvidence moments_;
  std::optional<detail::LinkedStream> linked_;
  bool instruments_identify_ = true;
  std::optional<Solution> solution_;
  std::optional<detail::ErrorModel> errors_;
};

}  // namespace ivbandit
