// Exploration by an index: an upper bound, or a draw from the posterior.
#pragma once

#include <algorithm>

#include "ivbandit/explore/igw.hpp"

namespace ivbandit::detail {

// All probability on the highest index, and on the first such arm. In place.
inline void play_highest(double* indices, Index arms) {
  const Index best = std::max_element(indices, indices + arms) - indices;
  std::fill_n(indices, arms, 0.0);
  indices[best] = 1;
}

// The share of the columns of draws: (arms, samples) in which each arm is highest.  out: (arms).
inline void share_of_wins(const MatrixIn& draws, double* out) {
  std::fill_n(out, draws.rows(), 0.0);
  for (Index k = 0; k < draws.cols(); ++k) {
    const double* draw = draws.col(k).data();
    out[std::max_element(draw, draw + draws.rows()) - draw] +=
        1 / static_cast<double>(draws.cols());
  }
}

}  // namespace ivbandit::detail
