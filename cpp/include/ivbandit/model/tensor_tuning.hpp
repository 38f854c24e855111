// The numbers behind tensor features and their fits. kernels/feature_tuning.hpp has those of its
// features. They were tuned on tables and worlds of bench/, with seeds that no reported figure
// uses.
#pragma once

#include <array>

#include "ivbandit/base/types.hpp"

namespace ivbandit::detail {

struct TensorTuning {
  // The usual prior variance of each part of an arm's own score, over the variance of the rewards.
  // The kernel's is large because most of it is spent within a few length scales, and the rewards
  // soon say how much of it is needed.
  double level = 1;
  double linear = 0.1;
  double quadratic = 0.02;
  double smooth = 3;
  double category = 0.1;     // The effect of one level of a text column.
  double least_band = 0.02;  // No band of the kernel has a smaller share of it.
  // The part that all arms have in common starts at this share of those, as it does harm where one
  // arm's gain is another's loss. Their common level is nearly free.
  double common_share = 0.015;
  double free_level = 10;
  // The same for the actions' features, and the share of the product that a pair of features gets.
  double action_linear = 1;
  double action_quadratic = 0.2;
  double action_smooth = 2;
  double interaction = 0.3;
  double featured_share = 0.3;  // What is left to an arm's own part when it also has features.
  double logit_unit = 4;        // The variance of a logit that stands for that of the rewards.
  // A dose has no own parts, so the context's effect is all in common. Neighbouring doses differ by
  // far less than the noise, and a rough prior would spend the rewards on chasing ripples. So its
  // curves are expected to be smoother, and logits get no wider a prior than other scores.
  double dose_common_share = 1;
  double dose_linear = 1;
  double dose_quadratic = 0.05;
  double dose_smooth = 0.8;
  double dose_context_smooth = 0.5;
  double dose_interaction = 0.05;

  // A usual variance counts for as much as this many coefficients that the rewards determine.
  double strength = 3;
  double level_strength = 1;

  // A block is on if it raises the logarithm of the marginal likelihood by this much, at one of
  // these
  // multiples of its usual variance. A clear lead ends the search, and puts the next off
  // until the rewards have grown by a further factor.
  double lead_of_block = 2;
  using Trials = std::array<double, 4>;
  Trials linear_trials = {0.04, 0.25, 1.5, 8};
  Trials curve_trials = {1e-3, 1e-2, 0.1, 1};
  double clear_lead = 25;
  Index respite = 3;
  // A policy does not explore for the sake of a block that is off. So lines stay on until their
  // usual variance trails by this much, and the kernel until this multiple of it for each column
  // does.
  double refuting_lead = 5;
  double faint_kernel = 0.03;
  // The kernel gets that doubt for no more than so many rewards. From then on lines are refitted
  // seldom.
  double doubtful_rows = 2000;
  // The features were stretched to suit the same rewards, which gains this much a column by chance.
  double cost_of_stretch = 0.2;
  double cost_of_metric = 0.7;
  // Lines choose among so many columns at most. A kernel gives up those whose mean squared slope is
  // less than this share of the steepest, if that leaves few.
  Index most_ranked_columns = 64;
  double flat_share = 0.05;
  Index few_columns = 3;
  // All blocks start on. They are first weighed at so many rewards for each arm, and then whenever
  // the rewards have grown by this factor, or by this number.
  double rewards_to_weigh = 12;
  double weighing_growth = 1.5;
  double longest_unweighed = 32'768;
  // Blocks that are off get another trial if the residuals show this lead, in a quarter of the rows
  // or at least in so many, when they are cut by so many pairs of columns at most.
  double lead_of_screen = 3;
  Index screened_rows = 2048;
  double most_cuts = 128;
  // They also get one, and are not weighed at its end, when a choice that had less than this
  // probability earns so many deviations more than was expected. It may have hit a small region.
  double long_shot = 0.2;
  double windfall = 4.5;

  // The usual variance of the noise, over that of the rewards, and the rewards that it counts for.
  double noise = 0.3;
  double noise_strength = 1;
  // The pooled noise counts for this many of an arm's own rewards. An arm's noise is at least this
  // share of it, since a few alike rewards are more often luck than a sign of a quiet arm.
  double arm_noise_strength = 3;
  double least_noise_ratio = 0.25;

  // A fit comes once the rewards since the last have earned its cost, at so many multiply-adds
  // each, and have grown by a factor between these.
  double earned_a_reward = 50'000;
  double least_growth = 1.2;
  double most_growth = 1.8;
  // Under a half-life there are at least so many fits in each. A caller who ends no epochs, or who
  // brings a very long batch, gets one when it is this many times overdue.
  double fits_a_half_life = 4;
  double overdue = 4;
  Index draft_growth =
      4;  // A fit on so many times the rows that the features were chosen on is made twice.
  double outgrowth = 1.4;  // Sums are carried to new features once there is room for this multiple.

  // Steps for the variances: in a first fit of many rows, and in one of few. Others take one.
  double few_rewards = 200;
  Index draft_steps = 4;
  Index early_steps = 2;
  // Newton's steps end once the scores move by less than this share of their own variance.
  double settled_move = 0.3;
  Index most_passes = 31;
  double longest_move = 3;  // Of a score in one step. A link punishes a longer one.

  // Landmarks for each root of a reward, but no more than this many for each reward of an arm.
  double landmarks_a_root = 3;
  double landmarks_a_reward = 10;
  double least_landmarks = 16;
  double error_share = 0.6;  // Of a row's chance to be a landmark, which follows its error.
  double most_action_landmarks = 96;      // Every arm of every round costs their square.
  Index most_landmarks_beside_dose = 96;  // Weighing a log costs many times the cube of the pairs.

  // The pairs number at least this many, and grow with the landmarks. A few arms learn the finer
  // shapes by their own parts, at far less cost, so they get the full growth only when they are
  // many. A dose has room for each feature alone, and for so many products.
  double least_pairs = 128;
  double pairs_a_landmark = 2;
  double many_arms = 128;
  Index dose_products = 96;
  // Arms with features get own parts once this share of the rewards went to arms played before.
  double recurring_share = 0.25;
  // Contexts are few if each has come so often with each arm.
  double repeats_of_few = 4;

  // Novelty is looked for in so many of the latest rows. A dose is novel this far beyond the range,
  // which is about half the gap between two landmarks.
  Index latest_rows = 128;
  double dose_slack = 0.02;
  Index first_offers = 256;  // The arms of a first round that features are made for, played or not.

  // Fewer live rewards cannot show that a log has other noise, or that another link fits better.
  double rows_to_doubt_noise = 8;
  Index rewards_to_compare_links = 64;

  // A two-valued column that a smaller share of rows set is a level, unless there are few such.
  double rare_share = 1.0 / 32;
  Index few_levels = 96;

  // These bound the memory: the rows that are kept, the numbers in them and in the arms' own
  // parts, and the arms with features that get such parts.
  Index most_rows = 16'384;
  Index most_numbers = 8'388'608;
  Index most_featured_arms = 256;
  // Items keep their own parts while they are on offer, up to this number. So do as many again of
  // those that have been absent for so many rewards, or else the least number.
  Index most_items = 16'384;
  Index absence = 8'192;
  Index least_items = 256;
  Index most_crossed = 8;   // The categories of one item that levels have effects on.
  Index offers_noted = 16;  // For each reward.
  // The sums keep so many effects of a level on an arm, and those that were seen last.
  Index most_effects = 131'072;
  // Rows are kept for so many half-lives, but at least so many rows. By then features were chosen
  // on what is forgotten, too.
  double kept_half_lives = 2;
  double least_rows = 256;
  Index sample_rows = 1024;  // Features are chosen on this many,
  Index slope_rows = 256;    // and the last fit's slopes are measured on so many of those.
};

inline constexpr TensorTuning kTensorTuning;

}  // namespace ivbandit::detail
