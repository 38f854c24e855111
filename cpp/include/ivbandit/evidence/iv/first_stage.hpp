// The dual side, chosen by how well z predicts x and y. The second stage's likelihood cannot choose
// it, as richer dual features always fit better.
#pragma once

#include <optional>

#include "ivbandit/data/sample.hpp"
#include "ivbandit/kernels/feature_map.hpp"
#include "ivbandit/linalg/picks.hpp"

namespace ivbandit::detail {

struct FirstStage {
  FeatureMap map;
  double ridge = 0;     // n lambda_dual. The prior does not change as rows arrive.
  Vector lengthscales;  // Of the default kernel; empty for a given one.
};

// `rows` is a small part of `all`. `columns` is as in IVSettings.
FirstStage tune_first_stage(const std::optional<Kernel>& dual_kernel, const Sample& all,
                            const Sample& rows, const Picks& columns, Index rank,
                            const Execution& execution);

}  // namespace ivbandit::detail
