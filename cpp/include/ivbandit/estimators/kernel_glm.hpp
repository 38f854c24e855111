// Kernel regression for clicks, counts and durations.
#pragma once

#include "ivbandit/data/sample.hpp"
#include "ivbandit/model/error_model.hpp"
#include "ivbandit/model/family.hpp"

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
  explicit KernelGLM(const KernelGLMOptions& options = {});

  // X: (n, d).  y: (n).  weights: (n), or empty for ones.
  void fit(MatrixView X, Span<double> y, Span<double> weights = {},
           const Execution& execution = {});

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
  Vector predict(MatrixView X, const Execution& execution = {}) const;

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
