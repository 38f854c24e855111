// Looks for structure in a fit's residuals, at far less cost than fitting the blocks that are off.
//
// One, two or three columns cut the rows into cells. Each cell has an effect with the prior
// N(0, v), for each arm or for all together. If its rows have the precision W and the weighted sum
// of residuals R, then the logarithm of the marginal likelihood gains
//
//   (R^2 v / (1 + W v) - log(1 + W v)) / 2
#pragma once

#include "ivbandit/evidence/rows/row_design.hpp"

namespace ivbandit::detail {

// Empty if no way to cut them gains enough. Otherwise it says which of the context's columns did.
// scores: the rows', under the posterior. Each `turn` tries other sets of columns, where there are
// too many to try all.
std::optional<std::vector<Index>> structure_in_residuals(const RewardRows& rows,
                                                         const Vector& scores,
                                                         const Catalogue& catalogue,
                                                         const Posterior& posterior, Index turn);

}  // namespace ivbandit::detail
