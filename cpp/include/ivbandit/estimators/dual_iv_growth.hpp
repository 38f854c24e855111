// Lets copies of one DualIV read different rows, and joins what they learnt.
#pragma once

#include "ivbandit/estimators/dual_iv.hpp"

namespace ivbandit::detail {

struct DualIVGrowth {
  // `model` and `grown` began as copies of `pilot`, whose rows are a fair sample of all, and too
  // many to keep. This adds to the one what the other has had since.
  static void add(DualIV& model, const DualIV& grown, const DualIV& pilot,
                  const Execution& execution);
};

}  // namespace ivbandit::detail
