// What the rewards before a change still say after it.
//
// They are weighed as a log is, against the rewards since: for each arm apart, and its level apart
// from its other coefficients. So what has changed is forgotten, and the rest comes back as soon as
// a few new rewards bear it out.
#pragma once

#include "ivbandit/evidence/rows/row_sums.hpp"
#include "ivbandit/model/posterior.hpp"

namespace ivbandit::detail {

// Plans `told`. Both sums are over the posterior's features, and in its units. `of_blocks` is the
// prior variance of each of TensorBlocks. All must outlive the steps.
void plan_weighing(const RowSums& closed, const RowSums& since, const Posterior& posterior,
                   const Vector& of_blocks, RowSums& told, Steps& steps);

}  // namespace ivbandit::detail
