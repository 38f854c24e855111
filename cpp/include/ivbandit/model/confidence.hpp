// The quantities in the analysis of GKB-UCB (Metelli, Drago and Mussi).
#pragma once

#include <algorithm>
#include <cmath>

#include "ivbandit/base/execution.hpp"
#include "ivbandit/kernels/kernel.hpp"
#include "ivbandit/model/family.hpp"

namespace ivbandit {

// Which confidence set: the paper's, or the far smaller one of a likelihood ratio.
enum class Certification : std::uint8_t { kPublished, kLikelihood };

}  // namespace ivbandit

namespace ivbandit::theory {

// W_a = n_a mu'(z_a) / g.  scores: (n).  counts: (n), or empty for ones.
Vector weights(const Family& family, Span<double> scores, Span<double> counts = {});

// W^(1/2) K W^(1/2).  X: (n, d).  weights: (n), or empty for ones.
Matrix weighted_gram(const Kernel& kernel, MatrixView X, Span<double> weights = {},
                     const Execution& execution = {});

// gamma = G / 2, where  G = log det(I + W^(1/2) K W^(1/2) / ridge).
double information_gain(const Kernel& kernel, MatrixView X, double ridge, Span<double> weights = {},
                        const Execution& execution = {});

struct Bounds {
  double ridge = 1;
  double delta = 0.05;
  double norm = 1;    // B >= the RKHS norm of f.
  double kernel = 1;  // K >= sqrt(k(x, x)).
  double noise = 1;   // R >= |y - mu|.
  double dispersion = 1;

  void check() const;
};

// beta = (sqrt(73 G) + sqrt(3)) sqrt(l) + 3 sqrt(q) l   after n rewards, where
//   q = (R K / g)^2 / ridge,   l = log(pi^2 (rho + 1)^2 / (3 delta)),
//   rho = max(0, ceil(log(8 q n^3 log(1 + q))))
double bernstein_radius(double G, double n, const Bounds& bounds);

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
