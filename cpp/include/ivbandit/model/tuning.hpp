// The numbers that say when and how hard the learners tune. priors.hpp has the priors.
#pragma once

#include "ivbandit/base/types.hpp"
#include "ivbandit/kernels/default_kernel.hpp"

namespace ivbandit::detail {

struct Tuning {
  // Length scales are learnt on this many rows and landmarks, which is enough to find their size.
  Index rows = 1024;
  Index rank = 128;
  // Steps on the log length scales start at this size, grow while they keep their sign, and halve
  // when they lose it, as in Rprop.
  double first_stride = 0.25;
  double stride_growth = 1.2;
  double longest_stride = 0.6;
  // The prior precision of a block's mean log length scale, which is nearly free, and for each
  // column in the block that of a column's own part.
  double shared_length_precision = 0.5;
  double own_length_precision = 0.15;
  // Beyond these log length scales a kernel is as good as a delta, or as a constant.
  double shortest_log_length = -6;
  double longest_log_length = 8;
  double undamped_columns =
      4;  // Where there are more, each one's slope is noisier, and its steps shorter.
  Index tuning_rows_an_instrument = 4;  // With fewer, the instruments would explain all of y.

  // A policy goes on from its last length scales, so it needs fewer steps than a fit of a log.
  Index policy_length_steps = 6;
  Index first_stage_length_steps = 12;
  Index second_stage_length_steps = 16;
  // Fewer rewards than this say nothing of length scales. Distinct points count for more.
  Index least_rounds_to_tune = 16;
  Index least_points_to_tune = 8;
  // An optimist plays where it expects most, which says little about length scales. So their prior
  // is this many times as firm, and the result is shortened: one that is too long rules out arms
  // that were never tried, and no reward then corrects it.
  double optimist_firmness = 30;
  double optimist_shortening = 0.5;

  // Steps of MacKay's update of the variances. They carry over from fit to fit, so a start from
  // nothing needs the most, and one step keeps up with a refit on the same features.
  Index cold_steps = 6;
  Index new_feature_steps = 3;
  Index usual_steps = 1;
  Index steps_a_length_step = 2;
  Index first_stage_steps = 8;
  Index second_stage_steps = 20;

  // Newton's steps are halved until the loss has fallen by this share of what was promised
  // (Armijo's condition, at its customary value), or until they are too short to matter.
  double sufficient_decrease = 1e-4;
  double shortest_step = 1e-30;
  // A likelihood's first step moves no score by more than this. A score that the data push towards
  // infinity gains 1 a step, and only features that dwarf the ridge use up so many passes.
  double longest_move = 5;
  Index most_passes = 2000;
  // Without a loss, steps could overshoot for ever. So after the first passes, they shorten by this
  // factor whenever a move is longer than the last.
  Index undamped_passes = 3;
  double damping = 0.7;

  // Centres and scales that come from this many rows are good enough to keep.
  Index settled_rows = 150;
  // The arms on offer are sampled by this many rows, and the newest are those of this many rounds.
  Index offered_rows = 256;
  Index newest_rounds = 64;
  Index played_rows_a_landmark = 3;

  // A played point becomes a landmark if the others leave this share of its kernel unexplained. A
  // certificate needs features that are exact to rounding.
  double landmark_share = 1e-4;
  double certified_landmark_share = 1e-11;

  // Landmarks that have run out are chosen anew once the kernel of so many points has been missed.
  double uncovered_points = 4;
  Index monomials_a_landmark = 2;  // Those that cost about as much, and so may take its place.

  // Dual features cost time in every round, and many of them bring the bias back. A flexible f
  // needs a higher degree.
  Index dual_rank = 128;
  PolynomialBudget duals{3, 40};
  PolynomialBudget flexible_duals{5, 40};
  // It keeps a feature that was chosen once or twice from passing for a perfect instrument.
  double choice_ridge = 0.1;
  double second_coin_risk = 0.05;  // The share of the information that is given up for speed.

  // Refits come whenever the rewards have grown by this factor, which delays learning by a
  // twentieth on average, and at least this often in a half-life.
  double refit_growth = 1.1;
  double refits_a_half_life = 8;
  // The multiply-adds that one reward spends on a long task, which take a few milliseconds.
  Index slice = 200'000'000;

  // Under a link rounds are expanded anew once they have grown by this factor, or have faded to
  // this weight.
  double linked_growth = 1.2;
  double linked_fading = 0.85;

  // Rank-one updates drift from the mode as weights change, so a Newton refit follows when the
  // determinant of the precision has grown by this factor. To bound its cost a round, it waits
  // until the new rewards are this share of the points.
  double drift_factor = 2;
  double least_new_share = 1.0 / 16;
  // The Newton decrement at which such a refit stops, which is far within a standard error.
  double online_tolerance = 1e-3;
  // One Newton step that moves a score by more than this could overshoot by far.
  double longest_plain_step = 0.5;

  // Tests run once for each doubling of the rewards, so their levels are strict. The control
  // function, once rejected, is trusted again only on a much better p-value.
  Index rounds_to_test_controls = 64;
  Index rounds_to_warn = 256;
  double rejection_level = 1e-4;
  double acquittal_level = 1e-2;
  Index most_tested_moments = 64;   // More would dilute the over-identification test.
  Index rewards_to_doubt_log = 50;  // Fewer may show too little of their own noise.
  double rewards_to_bound = 30;     // Fewer may have just two values by chance.
  double lead_of_power =
      4;  // A variance's power changes for this deviance, where one free number gains 1 by chance.
};

inline constexpr Tuning kTuning;

static_assert(kTuning.rank <= kTuning.rows && kTuning.first_stride <= kTuning.longest_stride &&
              kTuning.stride_growth > 1 &&
              kTuning.shortest_log_length < kTuning.longest_log_length);
static_assert(kTuning.usual_steps <= kTuning.new_feature_steps &&
              kTuning.new_feature_steps <= kTuning.cold_steps);
static_assert(kTuning.refit_growth > 1 && kTuning.drift_factor > 1 &&
              kTuning.refits_a_half_life >= 1 && kTuning.least_new_share < 1);
static_assert(kTuning.certified_landmark_share < kTuning.landmark_share &&
              kTuning.rejection_level < kTuning.acquittal_level);

}  // namespace ivbandit::detail
