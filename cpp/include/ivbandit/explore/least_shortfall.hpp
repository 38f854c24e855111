// For doses, where many arms are nearly as good as the best and each teaches about the others.
#pragma once

#include "ivbandit/data/forecast.hpp"

namespace ivbandit::detail {

// In each of some draws from the posterior, an arm falls short of that draw's best by a share of
// the range of its worths. With s the mean of those shares, an arm's probability is a mix of
//
//   its share of the wins,     and a weight  exp(-sharpness (s / the least s - 1)).
//
// The first is Thompson sampling. The second stays near the safest arm, and narrows as that
// becomes surer. The numbers were tuned on markets of bench/, with seeds that no figure reports.
struct LeastShortfall {
  static constexpr Index kDraws = 64;

  double width = 0.8;  // It multiplies the posterior's deviations.
  double win_share = 0.25;
  double sharpness = 1.5;

  void operator()(JointForecast& forecast, double* out) const;

 private:
  static void add_shortfalls(const double* worths, Index K, double* out);
};

}  // namespace ivbandit::detail
