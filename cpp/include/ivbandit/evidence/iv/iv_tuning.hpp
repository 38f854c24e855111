// The numbers behind dual IV's default settings.
#pragma once

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

struct IVTuning {
  // A smoothed first stage loses signal for good, whereas the bias from a noisy one is removed
  // later. So its ridge is this share of the one that predicts best, and all of it only where so
  // few rows have each feature.
  double least_ridge_share = 0.03;
  double crowded_rows_a_feature = 4;
  // Features in small units would be shrunk away, though they may be the only instruments. So the
  // ridge never costs the smallest of them more than this many rows.
  double most_rows_lost = 10;

  double endogenous_share =
      1e-3;  // A column is exogenous if z leaves less than this share of it unexplained.

  // More rows than tuned a kernel can resolve finer detail, and would show a smooth fit's bias. So
  // the volume of one length scale falls by this power of their number.
  double shortening = 0.25;

  Index few_instruments = 3;         // For each treatment. So few discrete ones are coarse.
  Index many_controls = 4;           // The kernel's length scales sort out fewer.
  Index rows_to_choose_link = 8192;  // Enough to tell the logarithm from the identity.
};

inline constexpr IVTuning kIVTuning;

}  // namespace ivbandit::detail
