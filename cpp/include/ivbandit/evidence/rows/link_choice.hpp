// Which link the arm model takes when no family is given.
#pragma once

#include "ivbandit/evidence/rows/log_sums.hpp"
#include "ivbandit/evidence/rows/row_record.hpp"

namespace ivbandit::detail {

// Numbered arms keep the identity, which serves them as well and ignores any offset. Arms with
// features take the logit for purchases. A dose also takes the logarithm for amounts, unless the
// identity fits them better, which is tested each time that the rewards have doubled.
struct LinkChoice {
  Index compared_at = 0;

  // `log` has just been announced to the evidence, or is null.
  Link best(Link present, const RowRecord& evidence, const TensorFeatures& features,
            const FeaturedLog* log, const Execution& execution);

  // Whether rewards like these rule out a response that was picked.
  static bool rule_out(const RewardSigns& signs, const Response& response) {
    if (response.is_linear()) return false;
    if (response.link() == Link::kLog) return !signs.are_amounts();
    return !signs.are_successes() || Response::of(Link::kLogit, signs).unit != response.unit;
  }
};

}  // namespace ivbandit::detail
