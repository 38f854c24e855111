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

  static constexpr Variance exactly(double value) { return {value, value, 0, true}; }
  static constexpr Variance usually(double usual) { return {usual, usual, 1, false}; }
  constexpr Variance with_strength(double count) const { return {value, usual, count, known}; }
  constexpr Variance starting_at(double start) const { return {start, usual, strength, known}; }

  // The range within which a Cholesky factor of the posterior keeps some digits.
  static constexpr double kLeast = 1e-9;
  static constexpr double kMost = 1e18;

  void update(double squares, double degrees_of_freedom);
};

// Consecutive coefficients with the prior N(0, variance I).
struct PriorGroup {
  Index size = 0;
  Variance variance;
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
