// What a record of rewards says of the mean reward, for other features or another link to take up.
// The posterior must be its last fit.
#pragma once

#include "ivbandit/evidence/belief.hpp"
#include "ivbandit/evidence/rows/row_record.hpp"
#include "ivbandit/model/posterior.hpp"

namespace ivbandit::detail {

// Kept rows come as they are, and sums as what they say at the anchors. The record must not read
// instruments.
Belief belief_of(const RowRecord& record, const Posterior& posterior, const Execution& execution);

// The record's sums under another response. Those of live rows are over these features, since a
// score that was a line under one link is a curve under another.
struct RelinkedSums {
  RowSums older, logged;

  RelinkedSums(const RowRecord& record, const Posterior& posterior, const Response& next,
               const TensorFeaturesPtr& features, const Execution& execution);
};

}  // namespace ivbandit::detail
