// The scale on which the instruments move a treatment by adding to it.
#pragma once

#include <algorithm>
#include <vector>

#include "ivbandit/base/types.hpp"
#include "ivbandit/evidence/control/control_tuning.hpp"

namespace ivbandit::detail {

// asinh((x - origin) / width), which is a logarithm far from the origin and is defined everywhere.
// A width of 0 leaves x as it is.
struct Warp {
  double origin = 0;
  double width = 0;

  double operator()(double x) const { return width > 0 ? std::asinh((x - origin) / width) : x; }
  double slope(double x) const { return width > 0 ? 1 / std::hypot(x - origin, width) : 1; }

  // A control function needs a residual whose spread is the same whatever the instruments are. This
  // is the warp that comes closest, unless the column is close enough as it is.
  // residual(column) is what the first stage leaves of a column.
  template <typename Residual>
  static Warp evening(const Vector& x, const Residual& residual) {
    const auto unevenness = [&](const Warp& warp) {
      const Vector warped = x.unaryExpr(warp);
      const Vector v = residual(warped);
      const Vector fitted = (warped - v).array() - (warped - v).mean();
      const Vector sizes = v.array().abs() - v.cwiseAbs().mean();
      return std::abs(sizes.normalized().dot(fitted.normalized())) *
             std::sqrt(static_cast<double>(x.size()));
    };
    Warp best;
    double least = unevenness(best);
    for (const Warp& warp : candidates(x)) {
      if (!(least > kControlTuning.uneven_warp)) break;
      const double found = unevenness(warp);
      if (!(found < least)) continue;
      least = found;
      best = warp;
    }
    return best;
  }

 private:
  // The logarithm comes first. The others measure from ever further beyond either end.
  static std::vector<Warp> candidates(Vector x) {
    constexpr double kSharp = 1e-3;  // A width this far below the values gives their logarithm.
    std::sort(x.begin(), x.end());
    const double middle = x[x.size() / 2];
    std::vector<Warp> warps;
    if (x[0] > 0) warps.push_back({0, kSharp * x[0]});
    for (const double end : {x[0], x[x.size() - 1]}) {
      for (const double beyond : {4.0, 1.5, 0.5, 0.15, 0.03}) {
        const double gap = beyond * (end - middle);
        if (gap != 0) warps.push_back({end + gap, kSharp * std::abs(gap)});
      }
    }
    return warps;
  }
};

}  // namespace ivbandit::detail
