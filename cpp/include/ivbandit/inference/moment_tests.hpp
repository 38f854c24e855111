// Tests that some moments are zero, and the confidence set that inverting one gives.
#pragma once

#include <cmath>
#include <vector>

#include "ivbandit/base/chi_square.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/pivoted_cholesky.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/linalg/ridge.hpp"

namespace ivbandit::detail {

struct ChiSquareTest {
  double statistic = 0;
  Index degrees_of_freedom = 0;

  double p_value() const { return chi_square_tail(statistic, degrees_of_freedom); }
};

struct ConfidenceInterval {
  double low = 0;
  double high = 0;
};

// Disjoint intervals in rising order. The outer ends may be infinite, and there may be none.
using ConfidenceSet = std::vector<ConfidenceInterval>;

// The minimum-distance statistic,  min over b of  (g - G b)' S^-1 (g - G b),  on m - k degrees of
// freedom.  g: (m) moments.  G: (m, k), and k may be 0.  S: (m, m), the covariance of g.
inline ChiSquareTest moment_test(const Vector& g, const Matrix& G, const Matrix& S) {
  // A moment is redundant when the others explain all but this share of its variance, since what
  // is left is then mostly the rounding error of the sums.
  constexpr double kRedundantShare = 1e-12;
  const PivotedCholesky cholesky(S, {S.rows(), kRedundantShare});
  const Matrix whitened = cholesky.whiten(side_by_side(G, g).transpose()).transpose();
  const auto slopes = whitened.leftCols(G.cols());
  Vector residuals = whitened.rightCols<1>();
  if (slopes.size() > 0) residuals -= product(slopes, solve_ridge(slopes, residuals, 0));
  // A moment that is not zero and has no variance rejects the hypothesis with certainty.
  const bool certain = cholesky.rank() == 0 && G.cols() == 0 && !g.isZero(0);
  return {certain ? kInfinity : residuals.squaredNorm(), std::max<Index>(g.size() - G.cols(), 0)};
}

// Inverts a test: the values b for which accepts(b) holds. The whole line is
// searched through  b = centre + scale tan(angle),  and each change is then bisected.
template <typename Accepts>
ConfidenceSet invert_test(double centre, double scale, const Accepts& accepts) {
  // With this many on each side, grid points near the centre are under 1% of `scale` apart.
  constexpr Index kSteps = 200;
  // Just short of a right angle, so the last point is 1e8 scales away and stands for infinity.
  constexpr double kWidestAngle = 1.57079632;
  // These narrow a step to 1e-12 of its width, which is near the precision of the angle.
  constexpr int kBisections = 40;
  const auto at = [&](double step) {
    return centre + scale * std::tan(kWidestAngle * step / kSteps);
  };
  ConfidenceSet pieces;
  bool inside = accepts(at(-kSteps));
  if (inside) pieces.push_back({-kInfinity, kInfinity});
  for (Index step = 1 - kSteps; step <= kSteps; ++step) {
    auto after = static_cast<double>(step);
    if (accepts(at(after)) == inside) continue;
    double before = after - 1;
    for (int halving = 0; halving < kBisections; ++halving) {
      const double middle = (before + after) / 2;
      (accepts(at(middle)) == inside ? before : after) = middle;
    }
    inside = !inside;
    if (inside) pieces.push_back({at(after), kInfinity});
    if (!inside) pieces.back().high = at(after);
  }
  return pieces;
}

}  // namespace ivbandit::detail
