// Removes the bias of many dual features, which comes from each row helping to predict itself.
#pragma once

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

// Corrected moments, as linear maps of the raw ones:  b <- of_moments b - of_own own_y.
struct Jackknife {
  Matrix Ab;          // (kept, D + 1)
  Matrix of_moments;  // (kept, m)
  Matrix of_own;      // (kept, D)
};

// Ab: (m, D + 1) holds whitened moments. own: (D + 1, D + 1) is the part of Ab' Ab that the rows'
// own first-stage residuals contribute. Subtracting it could leave A' A indefinite, so it is done
// along the directions in which A' A and own are both diagonal: each keeps its share of signal,
// and one with no signal left is dropped.
Jackknife remove_own_terms(const Matrix& Ab, const Matrix& own);

}  // namespace ivbandit::detail
