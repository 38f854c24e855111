// Every kind of evidence reaches a fit as a Source: a quadratic form in the coefficients.
#pragma once

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

// A variance to estimate, with a hyperprior that counts as `strength` observations of `usual`.
struct Variance {
  double value = 1;
  double usual = 1;
  double strength = 1;
  bool known = false;
  // Whether the data and the usual value are pooled by their logarithms. The variance of an idle
  // block then soon fades, down to a multiple of the usual one from which it can come back.
  bool by_logarithm = false;

  static constexpr Variance exactly(double value) { return {value, value, 0, true}; }
  static constexpr Variance usually(double usual) { return {usual, usual, 1, false}; }
  constexpr Variance with_strength(double count) const {
    return {value, usual, count, known, by_logarithm};
  }
  constexpr Variance starting_at(double start) const {
    return {start, usual, strength, known, by_logarithm};
  }

  // The range within which a Cholesky factor of the posterior keeps some digits.
  static constexpr double kLeast = 1e-9;
  static constexpr double kMost = 1e18;
  static constexpr double kLeastMultiple = 1e-4;

  // The mean square, as a multiple of the usual one.
  double measured_multiple(double squares, double degrees_of_freedom) const;

  // One of MacKay's fixed-point steps: a sum of squares over its degrees of freedom.
  void update(double squares, double degrees_of_freedom);
};

// Observations  b ~ N(A theta, noise I),  given as  normal = [A b]' [A b].
struct Source {
  Matrix normal;
  // For whitened moments, the sums of squares of the rows behind them: their residuals, not those
  // of b, measure the noise. Empty for a plain regression.
  Matrix squares;
  double rows = 0;
  Variance noise;

  // A form that has been divided by its noise already.
  static Source exact(Matrix normal) { return {std::move(normal), {}, 0, Variance::exactly(1)}; }
};

// A source that is known best near one point: a loss with this slope and this curvature there.
struct LocalSource {
  Vector at;
  Vector downhill;
  Matrix curvature;  // On and below the diagonal.
};

// The rows of one key, over the features of which each key has its own coefficients.
struct KeyedSource {
  const Matrix* normal = nullptr;
  double noise = 1;
  Vector psi;  // The key's own features, through which it shares theta.
};

// Fits work in standard units, in which a reward is (reward - centre) / deviation.
struct RewardUnits {
  double centre = 0;
  double deviation = 0;  // 0 until two rewards differ.
  double rows = 0;
};

// Where the parts of  theta = [nuisance, level, beta]  stand. A source has y after them.
struct Coefficients {
  Index nuisance = 0;  // Of what all arms of a round share.
  Index features = 0;  // The size of beta.

  Index size() const { return nuisance + 1 + features; }
};

}  // namespace ivbandit::detail
