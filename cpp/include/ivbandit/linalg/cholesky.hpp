// Factors and inverses of positive definite matrices.
#pragma once

#include "ivbandit/base/execution.hpp"

namespace ivbandit::detail {

// Panels skip the zero half of a triangle. Narrow ones skip more, and wide ones multiply faster.
inline Index triangle_panel(Index n) { return n <= 400 ? 24 : 96; }

// S <- L, lower triangular with L L' = S, from the lower triangle of S and in the order given.
// Returns false if S is not definite.
bool factor_definite(MatrixOut S, const Execution& execution = {});

// The same. Where rounding has left S short of definite, its diagonal is stretched until the
// factor exists.
Matrix definite_root(const MatrixIn& S, const Execution& execution = {});

// Earlier variables explain one that has less than this share of its variance left.
inline constexpr double kSpentVariance = 1e-10;
// Each variance is raised by this share. Otherwise the rounding of a small pivot would grow from
// column to column, until the factor had nothing to do with the covariance.
inline constexpr double kAddedVariance = 10 * kSpentVariance;

// S <- L for a covariance that may be singular, in place and without allocating. A variable that
// the earlier ones explain gets a zero column. Good enough to draw from, but not to solve with.
void factor_semidefinite(MatrixOut S);

// Upper triangular R = L^-T, so that S^-1 = R R' and x' S^-1 x = |R' x|^2.
Matrix inverse_root(const MatrixIn& L, const Execution& execution = {});

// R R' for upper triangular R.
Matrix times_own_transpose(const MatrixIn& R, const Execution& execution = {});

// F' S F, on and below the diagonal.  S: (n, n) symmetric.  F: (n, r), zero above its diagonal.
Matrix lower_sandwich(const MatrixIn& F, const MatrixIn& S, const Execution& execution);

// log det(L L').
double log_determinant(const MatrixIn& L);

// X <- (L L')^-1 X.
void solve_definite(const MatrixIn& L, MatrixOut X);

}  // namespace ivbandit::detail
