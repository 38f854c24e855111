// The numbers behind the control function.
#pragma once

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

struct ControlTuning {
  std::size_t least_values = 6;  // Of a treatment whose residual can stand for a hidden variable.
  Index least_rows = 64;         // Fewer could not fit a first stage, and wait for more.

  // The first stage's features are chosen on so many rows. Each of its blocks has so many rows for
  // a feature, so that they are far from used up, and these limits besides.
  Index sample_rows = 1024;
  Index rows_a_feature = 24;
  Index control_landmarks = 48;
  Index instrument_landmarks = 8;  // More would mostly add weak instruments.
  Index most_of_a_kind = 128;
  Index most_first_products = 48;

  // A residual's spread varies if its chi-square lies so many deviations beyond its mean. It is at
  // least this share of the usual one, so that no residual is magnified much.
  double uneven_spread = 4;
  double least_spread = 0.2;
  double uneven_warp = 3;  // In standard errors. A treatment that is more even needs no warp.
  // A warp and a varying spread often fit alike, and then the warp's residual is the more normal.
  double lead_of_no_warp = 5;

  // The prior deviations of a residual's terms. The line is nearly free, so that only the
  // instruments tell a trend from its bias.
  double line_deviation = 10;
  double bend_deviation = 0.2;
  Index most_products = 64;  // Of residuals with the context. More would crowd the rows.
  double level_variance =
      9;  // Levels may go with the treatments in any way, so their effects are nearly free.
  double intercept_variance = 10;  // Scores are measured from that of the mean reward.
  double least_ridge = 1e-4;       // Without any, rewards that separate have no mode.

  double usual_noise = 0.5;  // It counts only while the fit uses up nearly all rows.
  // v never reveals quite all of the hidden variable. A fit that took it to would magnify every
  // small error of its features.
  double unrevealed_share = 0.03;

  // Gauss-Newton passes. The noise and the first stage's error need the first three.
  Index least_passes = 3;
  Index most_passes = 25;
  Index variance_steps = 2;   // In each pass.
  double longest_move = 2;    // Of a score in one step. A link punishes a longer one.
  double settled_move = 0.1;  // The squared length of a last step, in standard errors.
};

inline constexpr ControlTuning kControlTuning;

}  // namespace ivbandit::detail
