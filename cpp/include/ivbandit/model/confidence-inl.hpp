#pragma once

#include "ivbandit/kernels/gram.hpp"
#include "ivbandit/linalg/pivoted_cholesky.hpp"
#include "ivbandit/model/confidence.hpp"

namespace ivbandit::theory {

IVBANDIT_INLINE Vector weights(const Family& family, Span<double> scores, Span<double> counts) {
  detail::require(counts.empty() || counts.size() == scores.size(), "got ", scores.size(),
                  " scores but ", counts.size(), " counts");
  detail::require_finite(scores, "scores");
  Vector result(scores.size());
  for (Index a = 0; a < scores.size(); ++a) {
    if (!counts.empty()) detail::require_non_negative(counts[a], "a count");
    result[a] = (counts.empty() ? 1 : counts[a]) * family.expected_weight(scores[a]);
  }
  return result;
}

IVBANDIT_INLINE Matrix weighted_gram(const Kernel& kernel, MatrixView X, Span<double> weights,
                                     const Execution& execution) {
  detail::require(X.rows() <= limits::kDenseRows, "X can have at most ", limits::kDenseRows,
                  " rows, got ", X.rows(), "; give repeated rows once, with their counts");
  detail::require(weights.empty() || weights.size() == X.rows(), "X has ", X.rows(),
                  " rows but there are ", weights.size(), " weights");
  detail::check_points(kernel, X, "X");
  Vector roots = Vector::Ones(X.rows());
  for (Index i = 0; i < weights.size(); ++i) {
    detail::require_non_negative(weights[i], "a weight");
    roots[i] = std::sqrt(weights[i]);
  }
  return detail::scaled_gram(kernel, X.matrix(), roots, execution);
}

IVBANDIT_INLINE double information_gain(const Kernel& kernel, MatrixView X, double ridge,
                                        Span<double> weights, const Execution& execution) {
  detail::require_positive(ridge, "ridge");
  Matrix S = weighted_gram(kernel, X, weights, execution);
  S.diagonal().array() += ridge;
  const detail::PivotedCholesky cholesky(std::move(S), {X.rows(), 0}, execution);
  // Every pivot is at least the ridge, but for rounding.
  return (cholesky.triangle().diagonal() / std::sqrt(ridge)).cwiseMax(1).array().log().sum();
}

IVBANDIT_INLINE void Bounds::check() const {
  detail::require_positive(ridge, "ridge");
  detail::require(delta > 0 && delta < 1, "delta must lie strictly between 0 and 1, got ", delta);
  detail::require_positive(norm, "norm_bound");
  detail::require_positive(kernel, "kernel_bound");
  detail::require_positive(noise, "noise_bound");
  detail::require_positive(dispersion, "dispersion");
}

IVBANDIT_INLINE double bernstein_radius(double G, double n, const Bounds& bounds) {
  constexpr double kPi = 3.141592653589793;
  bounds.check();
  detail::require_non_negative(G, "the information gain");
  detail::require_non_negative(n, "the number of rewards");
  const double q = std::pow(bounds.noise * bounds.kernel / bounds.dispersion, 2) / bounds.ridge;
  const double rho =
      n == 0 ? 0 : std::max(0.0, std::ceil(std::log(8 * q * n * n * n * std::log1p(q))));
  const double l = std::log(kPi * kPi * (rho + 1) * (rho + 1) / (3 * bounds.delta));
  return (std::sqrt(73 * G) + std::sqrt(3.0)) * std::sqrt(l) + 3 * std::sqrt(q) * l;
}

}  // namespace ivbandit::theory
