// Tests that some moments are zero, and the confidence set that inverting one gives.
#pragma once

#include <cmath>
#include <utility>
#include <vector>

#include "ivbandit/base/chi_square.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/ridge.hpp"

namespace ivbandit::detail {

struct ChiSquareTest {
  double statistic = 0;
  Index freedom = 0;

  double p_value() const { return chi_square_tail(statistic, freedom); }
};

// min over b of  (g - G b)' S^-1 (g - G b).   g: (m).  G: (m, k), and k may be 0.  S: (m, m).
inline ChiSquareTest moment_test(const Vector& g, const Matrix& G, const Matrix& S) {
  const PivotedCholesky cholesky(S, {S.rows(), 1e-12});
  const Matrix whitened = cholesky.whiten(side_by_side(G, g).transpose()).transpose();
  const auto slopes = whitened.leftCols(G.cols());
  Vector misfit = whitened.rightCols<1>();
  if (slopes.size() > 0) misfit -= product(slopes, solve_ridge(slopes, misfit, 0));
  // Moments without any noise are certain.
  const bool certain = cholesky.rank() == 0 && G.cols() == 0 && !g.isZero(0);
  return {certain ? kInfinity : misfit.squaredNorm(), std::max<Index>(g.size() - G.cols(), 0)};
}

// The intervals of b on which accepts(b) holds; their ends may be infinite. The whole line is
// searched through  b = centre + scale tan(angle),  and each change is then bisected.
template <typename Accepts>
std::vector<std::pair<double, double>> accepted_set(double centre, double scale,
                                                    const Accepts& accepts) {
  constexpr Index kSteps = 200;
  constexpr double kWidestAngle = 1.57079632;  // Just short of a right angle.
  const auto at = [&](double step) {
    return centre + scale * std::tan(kWidestAngle * step / kSteps);
  };
  std::vector<std::pair<double, double>> pieces;
  bool inside = accepts(at(-kSteps));
  if (inside) pieces.emplace_back(-kInfinity, kInfinity);
  for (Index step = 1 - kSteps; step <= kSteps; ++step) {
    auto after = static_cast<double>(step);
    if (accepts(at(after)) == inside) continue;
    double before = after - 1;
    for (int halving = 0; halving < 40; ++halving) {
      const double middle = (before + after) / 2;
      (accepts(at(middle)) == inside ? before : after) = middle;
    }
    inside = !inside;
    if (inside) pieces.emplace_back(at(after), kInfinity);
    if (!inside) pieces.back().second = at(after);
  }
  return pieces;
}

}  // namespace ivbandit::detail
