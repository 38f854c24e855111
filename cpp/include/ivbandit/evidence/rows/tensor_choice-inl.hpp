#pragma once

#include <utility>
#include <vector>

#include "ivbandit/evidence/rows/tensor_choice.hpp"
#include "ivbandit/model/tensor_tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE OwnArms::OwnArms(const RowRecord& record) {
  // A log speaks of all arms jointly, and doses lie on one curve.
  if (record.has_log() || record.inputs().dose()) return;
  std::vector<std::pair<double, ArmKey>> by_weight;
  double repeats = 0;
  for (const auto& [key, weight] : record.weights_by_arm()) {
    by_weight.emplace_back(weight, key);
    repeats += std::max(weight - 1, 0.0);
  }
  const Catalogue& catalogue = record.catalogue();
  if (catalogue.has_features() && repeats < kTensorTuning.recurring_share * record.summary().count)
    return;
  std::sort(by_weight.rbegin(), by_weight.rend());
  if (catalogue.has_names()) {
    keep_items(record, by_weight);
    return;
  }
  most = catalogue.has_features() ? std::min(kTensorTuning.most_featured_arms, 2 * catalogue.size())
                                  : record.inputs().layout.action;
  for (Index a = 0; a < std::min(most, length(by_weight)); ++a) keys.insert(by_weight[a].second);
}

IVBANDIT_INLINE void OwnArms::keep_items(const RowRecord& record,
                                         const std::vector<std::pair<double, ArmKey>>& by_weight) {
  const TensorTuning& tuning = kTensorTuning;
  for (Index i = 0; i < record.kept().size(); ++i)
    keys.insert(record.catalogue().arm_of(record.kept().version(i)));
  std::vector<std::pair<Index, ArmKey>> absent;
  for (const auto& [weight, key] : by_weight) {
    if (keys.count(key) > 0) continue;
    if (const Index away = record.absence_of(key); away > tuning.absence) {
      absent.emplace_back(away, key);
    } else if (length(keys) < tuning.most_items) {
      keys.insert(key);
    }
  }
  std::sort(absent.begin(), absent.end());
  const Index room =
      std::min(std::max(length(keys), tuning.least_items), tuning.most_items - length(keys));
  for (Index k = 0; k < std::min(length(absent), room); ++k) keys.insert(absent[k].second);
  // As many again may come before the next fit.
  most = 2 * std::max(length(keys), std::min(record.catalogue().items(), tuning.least_items));
  if (!record.catalogue().has_features()) most = std::max(most, record.inputs().layout.action);
}

IVBANDIT_INLINE Capacity::Capacity(const RowRecord& record, Index own_parts, Index rank) {
  const TensorTuning& tuning = kTensorTuning;
  const double rewards = record.summary().count;
  const auto arms = static_cast<double>(std::max<Index>(own_parts, 1));
  const double grown = tuning.landmarks_a_root * std::sqrt(rewards);
  const auto within_rank = [&](double size) { return std::min(static_cast<Index>(size), rank); };
  landmarks = within_rank(std::max(std::min(grown, tuning.landmarks_a_reward * rewards / arms),
                                   tuning.least_landmarks));
  of_a_kind = static_cast<Index>(std::sqrt(static_cast<double>(tuning.most_numbers) / arms));
  action_landmarks = within_rank(tuning.most_action_landmarks);

  const double sharing = own_parts > 0 ? std::min(arms / tuning.many_arms, 1.0) : 1;
  pairs = std::max(within_rank(tuning.least_pairs + sharing * tuning.pairs_a_landmark * grown),
                   static_cast<Index>(tuning.least_pairs));
  if (record.inputs().dose()) landmarks = std::min(landmarks, tuning.most_landmarks_beside_dose);
}

IVBANDIT_INLINE TensorRelevance relevance_of(const Posterior& posterior, const RewardRows& sample,
                                             const Catalogue& catalogue) {
  if (posterior.empty()) return {};
  const Picks some = Picks().run(0, std::min(sample.size(), kTensorTuning.slope_rows));
  const RowMatrix rounds = sample.shown(some);
  const std::vector<ArmKey> versions = sample.versions(some);
  const TensorFeatures& features = *posterior.tensor;
  const Index n = rounds.rows();
  const RowMatrix arms = features.reads_actions() ? catalogue.rows(versions) : RowMatrix(n, 0);
  const Matrix Psi = features.action(arms);
  Matrix by_context(n, features.size());
  for (Index i = 0; i < n; ++i) {
    const OwnPart* part = posterior.keyed.own_part(catalogue.arm_of(versions[i]));
    by_context.row(i) =
        part != nullptr ? part->mean : features.lowered(posterior.theta, Psi.row(i).transpose());
  }
  // Lines weigh their columns alike. A slope that only unplayed arms have would else be ruled out.
  const Relevance of_context = features.context.landmarks() > 0
                                   ? features.context.relevance(rounds, by_context)
                                   : Relevance();
  if (!features.reads_actions() || !features.doses.empty()) return {of_context, {}};
  const Matrix Phi = features.context(rounds);
  Matrix by_action = zeros(n, Psi.cols());
  for (Index k = 0; k < features.pairs(); ++k)
    by_action.col(features.action_of[k]) += posterior.theta[k] * Phi.col(features.context_of[k]);
  return {of_context, features.action.relevance(arms, by_action)};
}

IVBANDIT_INLINE RobustColumns columns_with_levels(MatrixView sample, Index fixed, double rare_share,
                                                  bool more_may_come) {
  RobustColumns columns = RobustColumns::of(
      sample, fixed, [&](Index /*column*/, double share) { return share < rare_share; });
  if (more_may_come || columns.levels.empty() || length(columns.levels) > kTensorTuning.few_levels)
    return columns;
  return RobustColumns::of(sample, fixed, [&](Index column, double share) {
    return is_keyed(column) && share < rare_share;
  });
}

IVBANDIT_INLINE bool shows_many_levels(MatrixView sample) {
  const auto is_shown_level = [](Index /*column*/, double share) {
    return share > 0 && share < kTensorTuning.rare_share;
  };
  return length(RobustColumns::of(sample, sample.cols(), is_shown_level).levels) >
         kTensorTuning.few_levels;
}

// The sample's rows in the order in which they become landmarks: a draw without replacement that
// favours those which the last fit got wrong. The last rows stay, as they test the features.
inline Picks by_error(const RewardRows& sample, const Vector& scores, const Response& response) {
  Picks order = Picks().run(0, sample.size());
  Vector errors(scores.size());
  for (Index i = 0; i < errors.size(); ++i)
    errors[i] = std::abs(sample.rewards(i).mean - response.mean(scores[i]));
  const double usual = errors.size() > 0 ? errors.mean() : 0;
  if (!(usual > 0 && usual < kInfinity)) return order;
  const double share = kTensorTuning.error_share;
  Random random(1);
  Vector waits(errors.size());
  for (Index i = 0; i < waits.size(); ++i)
    waits[i] = -std::log1p(-random.uniform()) / (1 - share + share * errors[i] / usual);
  std::stable_sort(order.begin(), order.end() - AdaptiveFeatures::held_out(sample.size()),
                   [&](Index i, Index j) { return waits[i] < waits[j]; });
  return order;
}

IVBANDIT_INLINE TensorFeaturesPtr choose_tensor_features(
    const RowRecord& record, const RewardRows& sample, const Vector& scores,
    const Posterior& posterior, const Switches& switches, const TensorRelevance& relevance,
    const Capacity& capacity, const Execution& execution) {
  const auto& [of_context, of_action] = relevance;

  const RowMatrix rounds = sample.shown(by_error(sample, scores, posterior));

  // Sums cannot be carried from a level's effect to a column's features or back, so once there are
  // sums a level stays one.
  const auto was_level = [&](Index column, double /*share*/) {
    const RobustColumns& last = posterior.tensor->context.columns();
    return is_keyed(column) ? !last.lists(column)
                            : std::binary_search(last.levels.begin(), last.levels.end(), column);
  };
  const InputLayout& inputs = record.inputs();
  TensorFeatures features;
  features.context = {
      record.complete() ? columns_with_levels(rounds, inputs.round_columns(),
                                              kTensorTuning.rare_share, inputs.layout.has_records)
                        : RobustColumns::of(rounds, inputs.round_columns(), was_level),
      rounds,
      of_context,
      {capacity.landmarks, capacity.of_a_kind, switches.finest_of_context(), switches.idle_columns},
      execution};
  if (record.inputs().dose()) {
    features.doses = record.doses().widened(0);
    features.action = dose_features(features.doses, execution);
  } else if (record.describes_arms()) {
    const RowMatrix arms = record.catalogue().sample(kTensorTuning.sample_rows);
    // A column that just one arm sets is its name, for which it has its own part, unless there is a
    // log.
    const double names = record.has_log() ? 0 : 1.5 / static_cast<double>(arms.rows());
    const bool has_names = record.catalogue().has_names() && !record.has_log();
    RobustColumns columns = columns_with_levels(arms, inputs.arm_columns(), names, has_names);
    // So is the column by which a kernel tells items apart.
    const auto is_name = [&](const RobustColumn& column) {
      return has_names && column.index == inputs.layout.action - 1;
    };
    columns.dense.erase(std::remove_if(columns.dense.begin(), columns.dense.end(), is_name),
                        columns.dense.end());
    features.action = {std::move(columns),
                       arms,
                       of_action,
                       {capacity.action_landmarks, capacity.pairs, switches.finest_of_action()},
                       execution};
  }
  features.choose_pairs(switches.multiples,
                        record.inputs().dose()
                            ? features.size() + features.action.size() + kTensorTuning.dose_products
                            : capacity.pairs);
  return std::make_shared<const TensorFeatures>(std::move(features));
}

inline Picks latest_of(const RewardRows& rows, Index most) {
  const Index count = std::min(most, rows.size());
  return Picks().run(rows.size() - count, count);
}

// Whether items have features, where they had nothing but names.
inline bool have_gained_features(const RowRecord& record, const TensorFeatures& features) {
  return record.describes_arms() && record.catalogue().has_names() && !record.inputs().dose() &&
         features.action.columns().fixed < 0;
}

IVBANDIT_INLINE bool sees_new_column(const RowRecord& record, const TensorFeatures& features) {
  if (have_gained_features(record, features)) return true;
  const RewardRows& kept = record.kept();
  const Picks latest = latest_of(kept, kTensorTuning.latest_rows);
  Index most = features.context.columns().most_unread(kept.shown(latest));
  if (record.describes_arms())
    most = std::max(most, features.action.columns().most_unread(
                              record.catalogue().rows(kept.versions(latest))));
  return record.is_open() && kFeatureTuning.rows_a_stray * most > length(latest);
}

IVBANDIT_INLINE bool brings_new_values(const RowRecord& record, const TensorFeatures& features,
                                       double share) {
  if (!record.describes_arms() || !record.catalogue().has_names()) return false;
  const std::vector<ArmKey> played =
      record.kept().versions(latest_of(record.kept(), kTensorTuning.sample_rows));
  const std::set<ArmKey> versions(played.begin(), played.end());
  const RowMatrix arms = record.catalogue().rows({versions.begin(), versions.end()});
  const RobustColumns columns =
      columns_with_levels(arms, record.inputs().arm_columns(),
                          std::max(1.5 / static_cast<double>(arms.rows()), share), true);
  return std::any_of(columns.dense.begin(), columns.dense.end(), [&](const RobustColumn& column) {
    return column.index != record.inputs().layout.action - 1 &&
           !features.action.columns().lists(column.index);
  });
}

IVBANDIT_INLINE bool sees_novelty(const RowRecord& record, const TensorFeatures& features) {
  const RewardRows& kept = record.kept();
  const Picks latest = latest_of(kept, kTensorTuning.latest_rows);
  if (have_gained_features(record, features) || features.context.misses(kept.shown(latest)))
    return true;
  if (record.inputs().dose()) {
    if (features.doses.empty()) return true;
    const DoseRange roomy = features.doses.widened(kTensorTuning.dose_slack);
    return !roomy.contains(record.doses().low) || !roomy.contains(record.doses().high);
  }
  return record.describes_arms() &&
         (features.action.misses(record.catalogue().rows(kept.versions(latest))) ||
          brings_new_values(record, features,
                            1 / static_cast<double>(2 * kFeatureTuning.rows_a_stray)));
}

}  // namespace ivbandit::detail
