#pragma once

#include "ivbandit/evidence/rows/link_choice.hpp"
#include "ivbandit/model/tensor_tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Link LinkChoice::best(Link present, const RowRecord& evidence,
                                      const TensorFeatures& features, const FeaturedLog* log,
                                      const Execution& execution) {
  constexpr Index kLeastRewards = 64;
  const bool dose = evidence.inputs().dose();
  const Link narrowest = narrowest_link(evidence.signs());
  if (narrowest == Link::kLogit && (dose || evidence.describes_arms())) return narrowest;
  if (narrowest != Link::kLog || !dose) return Link::kIdentity;
  const bool was_identity = compared_at > 0 && present == Link::kIdentity;
  if (evidence.rewards() < std::max(2 * compared_at, kLeastRewards))
    return was_identity ? Link::kIdentity : Link::kLog;
  const double lead = log != nullptr
                          ? log->lead_of_logarithm()
                          : lead_of_logarithm(evidence.sample(2 * kTensorTuning.sample_rows),
                                              evidence.catalogue(), features, execution);
  compared_at = evidence.rewards();
  // The present link gets the doubt.
  return lead < (was_identity ? kLeadAgainstDemand : -kLeadAgainstDemand) ? Link::kIdentity
                                                                          : Link::kLog;
}

}  // namespace ivbandit::detail
