// Penalised least squares that stays accurate when the columns are dependent or badly scaled.
#pragma once

#include "ivbandit/base/execution.hpp"

namespace ivbandit::detail {

// X = argmin |A X - B|^2 + lambda |X|^2, and its limit when lambda is 0.  A: (m, p).  B: (m, q).
Matrix solve_ridge(const MatrixIn& A, const MatrixIn& B, double lambda,
                   const Execution& execution = {});

}  // namespace ivbandit::detail
