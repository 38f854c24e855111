#pragma once

#include "ivbandit/evidence/iv/first_stage_view.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE FirstStageView::FirstStageView(const FeatureSolver& sums, const Sample& kept,
                                               double lambda_dual, bool free_level,
                                               const Execution& execution)
    : sums_(sums),
      kept_(kept),
      execution_(execution),
      whitening_(sums.moments(), sums.dual().size(), lambda_dual, execution, free_level),
      cross_(whitening_.cross(sums.moments(), execution)),
      mean_(sums.moments().mean().tail(cross_.rows())) {}

}  // namespace ivbandit::detail
