// Kernel regression for clicks, counts and durations.
#pragma once

#include <optional>
#include <utility>

#include "ivbandit/data/sample.hpp"
#include "ivbandit/regression/error_model.hpp"
#include "ivbandit/regression/newton.hpp"

namespace ivbandit {

struct KernelGLMOptions {
  Kernel kernel;
  Family family = Family();
  double ridge = 1;
  double intercept = 3;  // A constant feature of this size: 0 for none, infinity for no penalty.
  Index rank = 1024;     // The most landmarks for a kernel of infinite rank.

  std::vector<std::string> column_names = {};  // Kept for whoever loads the model.
};

// Minimises  sum_i weight_i loss(f(x_i), y_i) + ridge |f|^2 / 2.
class KernelGLM {
 public:
  explicit KernelGLM(const KernelGLMOptions& options = {}) : options_(options) {
    detail::require_positive(options.ridge, "ridge");
    detail::require(options.intercept >= 0, "intercept must be at least 0, got ",
                    options.intercept);
    detail::require_between<Index>(options.rank, 1, limits::kFeatures, "rank");
  }

  // X: (n, d).  y: (n).  weights: (n), or empty for ones.
  void fit(MatrixView X, Span<double> y, Span<double> weights = {},
           const Execution& execution = {}) {
    const Sample sample{X, y, X, weights};
    detail::check_sample(sample, options_.kernel.largest_input());
    options_.kernel.check(X.cols());
    for (const double value : y) options_.family.require_support(value);
    detail::SampleStore ordered(X.cols(), X.cols());
    detail::FeatureMap map =
        detail::FeatureMap::within(options_.kernel, detail::in_standard_order(sample, ordered).X,
                                   2 * options_.rank, options_.rank, execution);
    const Index p = 1 + map.size();
    detail::require(X.rows() * p <= limits::kStoredFeatures, "the fit would hold ", X.rows(),
                    " rows of ", p, " features, and the limit is ", limits::kStoredFeatures,
                    " numbers; lower the rank");
    const bool level = options_.intercept > 0;
    const detail::Likelihood likelihood{
        options_.family,
        detail::side_by_side(Vector::Constant(X.rows(), level ? 1 : 0),
                             map(Matrix(X.matrix()), execution)),
        sample.weight_vector(), sample.weight_vector().cwiseProduct(y.vector())};
    detail::Penalty penalty{options_.ridge * Matrix::Identity(p, p), Vector::Zero(p)};
    Vector start = Vector::Zero(p);
    if (level) {
      constexpr double kNoPenalty = 1e-12;  // It keeps the level finite where all rewards are 0.
      penalty.precision(0, 0) =
          std::max(options_.ridge / std::pow(options_.intercept, 2), kNoPenalty);
      start[0] = options_.family.score(likelihood.sums.sum() / likelihood.counts.sum());
    }
    const detail::Mode mode =
        detail::find_mode(likelihood, penalty, start, detail::kConverged, execution);
    detail::require(mode.converged,
                    "the likelihood did not converge; rescale X or raise the ridge");

    Matrix root = detail::inverse_root(mode.root, execution);
    if (!level) root.row(0).setZero();
    errors_ = {map, Vector::Zero(p - 1), detail::times_own_transpose(root, execution),
               1 / options_.ridge};
    score_ = detail::KernelFunction(std::move(map), mode.theta.tail(p - 1), mode.theta[0]);
    columns_ = X.cols();
  }

  // f(X),
  Vector scores(MatrixView X, const Execution& execution = {}) const {
    check_points(X);
    return score_(X, execution);
  }

  // its standard errors sigma(X),
  Vector std_errors(MatrixView X, const Execution& execution = {}) const {
    check_points(X);
    return errors_(X, execution);
  }

  // and the mean reward mu(f(X)).
  Vector predict(MatrixView X, const Execution& execution = {}) const {
    return scores(X, execution).unaryExpr([&](double z) { return options_.family.mean(z); });
  }

  const KernelGLMOptions& options() const { return options_; }
  Index columns() const { return columns_; }

 private:
  friend struct detail::Stored<KernelGLM>;

  void check_points(MatrixView X) const {
    detail::check_fitted_points(X, columns_, options_.kernel.largest_input());
  }

  KernelGLMOptions options_;
  Index columns_ = 0;
  detail::KernelFunction score_;
  detail::ErrorModel errors_;
};

}  // namespace ivbandit
