// Dual IV on Gram matrices: exact for any kernel, and at worst cubic in the rows.
#pragma once

#include "ivbandit/evidence/iv/feature_solver.hpp"

namespace ivbandit::detail {

// f(x) = sum_i theta_i k(x_i, x).
KernelFunction solve_dense(const Kernel& kernel, const Kernel& dual_kernel, const Sample& sample,
                           const Lambdas& lambdas, const Execution& execution = {});

}  // namespace ivbandit::detail
