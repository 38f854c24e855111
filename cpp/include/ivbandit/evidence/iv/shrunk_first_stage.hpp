// A first stage that keeps only what the instruments really explain.
#pragma once

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

// Instruments that explain nothing still fit some noise, and that brings back the bias of least
// squares, with small standard errors. So each canonical direction, whose squared correlation is r
// and whose concentration is  c = rows r / (1 - r),  is shrunk by the factor  1 - chance / c,  or
// to nothing (James and Stein). `chance` is what M irrelevant instruments seldom exceed.
//
// slopes: (M, V), of V columns on M whitened instruments.  residual: (V, V), the covariance left.
Matrix shrunk_first_stage(const Matrix& slopes, const Matrix& residual, double rows);

}  // namespace ivbandit::detail
