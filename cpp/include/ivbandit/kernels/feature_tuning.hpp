// The numbers behind the features that need no settings.
#pragma once

#include <array>

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

struct FeatureTuning {
  // The kernel's input is this share of half a column's size, and the rest of its rank.
  double size_share = 0.4;
  double lengthscale = 1.4;  // Over the root mean square distance between two points.
  // A direction is stretched by (its mean squared slope / the average + least_relevance)^power.
  // The power is small because slopes are noisy, and the floor lets a direction come back.
  double least_relevance = 0.01;
  double relevance_power = 0.3;
  double rotation = 0.7;  // The share of the slopes' correlations that the metric follows.
  // Costs that grow with the square of the columns stop at these numbers of them.
  Index most_rotated = 128;
  Index most_linear = 128;
  Index most_multiplied = 8;
  Index most_rare_keys = 256;
  double least_residual = 1e-4;              // A landmark must add this share of the kernel.
  std::array<Index, 2> band_ends = {8, 48};  // In landmarks.

  // The bulk of a column leaves out one row in this many at each end, and at least one once there
  // are so many rows. Ranks are interpolated between so many knots.
  Index rows_a_tail = 50;
  Index rows_to_trim = 12;
  Index knots = 32;
  double column_reach = 5;  // A column is clipped at so many half widths from its middle.
  // By its deviation alone, a column that is seldom set would outweigh all the others. So its bulk,
  // or for the default kernel its range, has at most so many scales.
  double scales_in_bulk = 4;
  double most_scales_in_range = 6;

  // A log's doses reach as far as all but one in this many at each end, and this share of that
  // range beyond, which leaves room to be unsure.
  Index doses_a_tail = 200;
  double dose_room = 0.15;
  Index dose_landmarks = 32;  // Enough to place a kink within a few per cent of the range.

  // Exact features are cheaper than landmarks and lose nothing, so more of them are allowed.
  Index exact_features_a_landmark = 4;

  // Rows are novel if the features leave this multiple of their usual residual, and this share of
  // the kernel besides. Less than that is within the spread between samples. They are also novel if
  // more than one in so many has a value that a column never had.
  double novel_multiple = 2;
  double novel_share = 0.005;
  Index rows_a_stray = 4;
};

inline constexpr FeatureTuning kFeatureTuning;

}  // namespace ivbandit::detail
