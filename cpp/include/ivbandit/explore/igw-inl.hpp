#pragma once

#include <algorithm>

#include "ivbandit/explore/igw.hpp"
#include "ivbandit/explore/rules.hpp"

namespace ivbandit {
namespace detail {

IVBANDIT_INLINE void InverseGapWeighting::operator()(Forecast& forecast, double* out) const {
  const Rounds& rounds = forecast.rounds;
  const double usual = gamma_of(rounds.arms, forecast.precision);
  forecast.write_worths(out);
  for (Index i = 0; i < rounds.size; ++i, out += rounds.arms) {
    double gamma =
        rounds.available.empty() ? usual : gamma_of(rounds.arms_available(i), forecast.precision);
    if (relative_to_values && !rounds.value.empty()) {
      const double size = rounds.values_of(i).vector().cwiseAbs().mean();
      gamma = size > 0 ? gamma / size : 0;
    }
    inverse_gap_weights(out, rounds.arms, gamma);
  }
}

IVBANDIT_INLINE Index draw_arm(Span<double> probabilities, Random& random) {
  return static_cast<Index>(arm_at(probabilities.begin(), probabilities.size(), random.uniform()));
}

}  // namespace detail

IVBANDIT_INLINE Draws IGWSampler::sample(MatrixView scores, double gamma) {
  detail::require(scores.cols() > 0, "scores must hold at least one arm");
  detail::require_finite(scores, "scores", std::numeric_limits<double>::max());
  detail::require_non_negative(gamma, "gamma");
  Draws draws{{}, scores.matrix()};
  for (Index i = 0; i < scores.rows(); ++i) {
    double* row = &draws.probabilities(i, 0);
    detail::inverse_gap_weights(row, scores.cols(), gamma);
    draws.arms.push_back(detail::draw_arm({row, scores.cols()}, random_));
  }
  return draws;
}

}  // namespace ivbandit
