// Exploration by an index: an upper bound, or a draw from the posterior.
#pragma once

#include <algorithm>

#include "ivbandit/explore/igw.hpp"

namespace ivbandit::detail {

// All probability on the highest index, shared equally among arms that tie to rounding. In place.
inline void play_highest(double* indices, Index arms) {
  const double highest = *std::max_element(indices, indices + arms);
  const double tied = std::isfinite(highest) ? highest - 1e-13 * std::abs(highest) : highest;
  const auto leads = [&](double index) { return !(index < tied); };
  const double share = 1 / static_cast<double>(std::count_if(indices, indices + arms, leads));
  for (Index a = 0; a < arms; ++a) indices[a] = leads(indices[a]) ? share : 0;
}

// The share of the columns of draws: (arms, samples) in which each arm is highest.  out: (arms).
inline void share_of_wins(const MatrixIn& draws, double* out) {
  std::fill_n(out, draws.rows(), 0.0);
  for (Index k = 0; k < draws.cols(); ++k) {
    const double* draw = draws.col(k).data();
    const double highest = *std::max_element(draw, draw + draws.rows());
    const auto winners = static_cast<double>(std::count(draw, draw + draws.rows(), highest));
    for (Index a = 0; a < draws.rows(); ++a) {
      if (draw[a] == highest) out[a] += 1 / (winners * static_cast<double>(draws.cols()));
    }
  }
}

}  // namespace ivbandit::detail
