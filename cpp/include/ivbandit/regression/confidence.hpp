// The quantities in the analysis of GKB-UCB (Metelli, Drago and Mussi).
#pragma once

#include <algorithm>
#include <cmath>

#include "ivbandit/evidence/family.hpp"
#include "ivbandit/kernels/gram.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/pivoted_cholesky.hpp"

namespace ivbandit {

// Which confidence set: the paper's, or the far smaller one of a likelihood ratio.
enum class Certification : std::uint8_t { kPublished, kLikelihood };

}  // namespace ivbandit

namespace ivbandit::theory {

// W_a = n_a mu'(z_a) / g.  scores: (n).  counts: (n), or empty for ones.
inline Vector weights(const Family& family, Span<double> scores, Span<double> counts = {}) {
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

// W^(1/2) K W^(1/2).  X: (n, d).  weights: (n), or empty for ones.
inline Matrix weighted_gram(const Kernel& kernel, MatrixView X, Span<double> weights = {},
                            const Execution& execution = {}) {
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

// gamma = G / 2, where  G = log det(I + W^(1/2) K W^(1/2) / ridge).
inline double information_gain(const Kernel& kernel, MatrixView X, double ridge,
                               Span<double> weights = {}, const Execution& execution = {}) {
  detail::require_positive(ridge, "ridge");
  Matrix S = weighted_gram(kernel, X, weights, execution);
  S.diagonal().array() += ridge;
  const detail::PivotedCholesky cholesky(std::move(S), {X.rows(), 0}, execution);
  // Every pivot is at least the ridge, but for rounding.
  return (cholesky.triangle().diagonal() / std::sqrt(ridge)).cwiseMax(1).array().log().sum();
}

struct Bounds {
  double ridge = 1;
  double delta = 0.05;
  double norm = 1;    // B >= the RKHS norm of f.
  double kernel = 1;  // K >= sqrt(k(x, x)).
  double noise = 1;   // R >= |y - mu|.
  double dispersion = 1;

  void check() const {
    detail::require_positive(ridge, "ridge");
    detail::require(delta > 0 && delta < 1, "delta must lie strictly between 0 and 1, got ", delta);
    detail::require_positive(norm, "norm_bound");
    detail::require_positive(kernel, "kernel_bound");
    detail::require_positive(noise, "noise_bound");
    detail::require_positive(dispersion, "dispersion");
  }
};

// beta = (sqrt(73 G) + sqrt(3)) sqrt(l) + 3 sqrt(q) l   after n rewards, where
//   q = (R K / g)^2 / ridge,   l = log(pi^2 (rho + 1)^2 / (3 delta)),
//   rho = max(0, ceil(log(8 q n^3 log(1 + q))))
inline double bernstein_radius(double G, double n, const Bounds& bounds) {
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

// 1 / mu'(z): the regret bound grows as the root of T / kappa at the best arm's score.
inline double kappa(const Family& family, double score) {
  detail::require_finite(Span<double>(&score, 1), "score");
  return 1 / family.slope(score);
}

// The largest mu'(z) / g over |z - offset| <= B K, for the two families that can be certified.
inline double largest_weight(const Family& family, double offset, const Bounds& bounds) {
  const double reach = bounds.norm * bounds.kernel;
  return family.expected_weight(std::clamp(0.0, offset - reach, offset + reach));
}

// With probability 1 - delta, in every round and for every x,  |f(x) - fit(x)| <= width sigma(x).
// G is taken at largest_weight, and `largest_fit` is that of |fit| over the arms played.
//
// Gaussian noise is unbounded, so it gets the classical radius. For Bernoulli rewards the published
// set lies within the ellipsoid of radius c r, with r = sqrt(ridge) B + beta and c = 1 + B K +
// largest_fit.
inline double certified_width(const Family& family, double G, double n, double largest_fit,
                              const Bounds& bounds) {
  const double prior = std::sqrt(bounds.ridge) * bounds.norm;
  if (family.is(FamilyKind::kGaussian)) return prior + std::sqrt(G - 2 * std::log(bounds.delta));
  return (1 + bounds.norm * bounds.kernel + largest_fit) * (prior + bernstein_radius(G, n, bounds));
}

}  // namespace ivbandit::theory
