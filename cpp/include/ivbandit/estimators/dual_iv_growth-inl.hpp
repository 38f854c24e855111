#pragma once

#include "ivbandit/estimators/dual_iv_growth.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void DualIVGrowth::add(DualIV& model, const DualIV& grown, const DualIV& pilot,
                                       const Execution& execution) {
  const Index rows = grown.kept_.seen() - pilot.kept_.seen();
  if (rows == 0) return;
  require(!pilot.kept_.complete() && rows > 0, "the model has had no pilot");
  if (!grown.linked_) model.linked_.reset();
  if (model.linked_) model.linked_->add_growth(*grown.linked_, pilot.linked_.value(), execution);
  Moments before = pilot.moments_.sums->moments();
  before.discount(-1);
  model.moments_.sums.value().merge(grown.moments_.sums.value().moments());
  model.moments_.sums->merge(before);
  model.signs_.merge(grown.signs_);
  model.signs_.merge(pilot.signs_, -1);
  model.kept_.skip(rows);
  model.solution_.reset();
  model.errors_.reset();
}

}  // namespace ivbandit::detail
