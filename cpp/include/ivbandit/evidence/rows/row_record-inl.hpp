#pragma once

#include "ivbandit/evidence/rows/row_record.hpp"
#include "ivbandit/model/tensor_tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void RowRecord::add(const PlayedRound& round, Index arm, double reward, bool live) {
  if (live) newest_weight_ *= std::exp2(1 / half_life_);
  if (catalogue_.size() > 2 * most_rows() + limits::kNumberedArms) tidy_catalogue();
  for (Index a = 0; a < round.arms() && inputs_.dose(); ++a) doses_.extend(round.actions[a][0]);
  add_row(round, arm, reward, newest_weight_, kept_);
  count(reward, newest_weight_);
}

IVBANDIT_INLINE void RowRecord::note_offers(const PlayedRound& round) {
  if (offers_seen_ == 0) {
    for (const Index a : spread_rows(round.arms(), kTensorTuning.first_offers))
      catalogue_.add(inputs_, round, a, rewards_);
  }
  catalogue_.add(inputs_, round, offers_seen_++ % round.arms(), rewards_);
  const Index noted =
      round.actions.has_items() ? std::min(kTensorTuning.offers_noted, round.arms()) : 0;
  for (Index k = 0; k < noted; ++k)
    catalogue_.note_offer(round.actions.key((rewards_ * noted + k) % round.arms()), rewards_);
}

IVBANDIT_INLINE void RowRecord::read_doses() {
  inputs_.layout.dose = true;
  const RowMatrix arms = catalogue_.sample(catalogue_.size());
  for (const double dose : MatrixView(arms).values()) doses_.extend(dose);
}

IVBANDIT_INLINE void RowRecord::cover_doses(const Log& log) {
  if (!inputs_.dose()) return;
  const DoseRange logged = DoseRange::of(log.actions_taken.values());
  doses_.extend(logged.low);
  doses_.extend(logged.high);
}

IVBANDIT_INLINE void RowRecord::announce(const Log& log) {
  const Index n = log.rewards.size();
  RewardRows rows(inputs_.round_columns());
  for (const Index i : spread_rows(n, kTensorTuning.sample_rows)) {
    if (!inputs_.dose() || doses_.contains(log.actions_taken(i, 0)))
      add_row(round_of(log, i), 0, log.rewards[i], 1, rows);
  }
  add_anchors(rows, rows.size(), static_cast<double>(n));
  tidy_catalogue();
}

IVBANDIT_INLINE void RowRecord::add_sums(const TensorFeaturesPtr& features, const RowSums& sums,
                                         const RewardTally& rewards) {
  const auto rows = static_cast<Index>(rewards.signs.count);
  if (complete()) add_anchors(kept_, kept_.size(), sums.rows());
  for (const auto& [key, own] : sums.own) catalogue_.add_numbered(key);
  RowSums& ours = has_log() ? logged_ : older_;
  ours.merge(sums);
  ours.features = features;
  closed_ = {};
  all_.merge(rewards);
  rewards_ += rows;
  if (has_log()) logged_rewards_ += rows;
}

IVBANDIT_INLINE void RowRecord::catch_up() {
  if (newest_weight_ == 1) return;
  const double factor = 1 / std::exchange(newest_weight_, 1);
  kept_.discount(factor);
  all_.summary.discount(factor);
  for (RowSums* sums : {&older_, &logged_, &closed_})
    sums->each([&](PartSums& part) { part.discount(factor); });
}

IVBANDIT_INLINE void RowRecord::replace_rows(Index count, RowSums sums) {
  add_anchors(kept_, count, sums.rows() - older_.rows());
  kept_ = kept_.picked(Picks().run(count, kept_.size() - count));
  older_ = std::move(sums);
  older_.age_levels();
  closed_ = {};
  tidy_catalogue();
}

IVBANDIT_INLINE void RowRecord::close(RowSums sums) {
  // Arms that are nothing but their features change together, so they are weighed together.
  while (sums.features->reads_actions() && !sums.own.empty() && !is_named(sums.own.begin()->first))
    sums.pool(sums.own.begin()->first, catalogue_);
  replace_rows(kept_.size(), sums);
  closed_ = std::move(sums);
  closed_at_ = live_rewards();
}

IVBANDIT_INLINE void RowRecord::set_half_life(double half_life) {
  half_life_ = half_life;
  catch_up();
  newest_weight_ = std::max(all_.summary.count * std::log(2.0) / half_life, 1.0);
  catch_up();
}

IVBANDIT_INLINE std::map<ArmKey, double> RowRecord::weights_by_arm() const {
  std::map<ArmKey, double> weights;
  for (const auto& [key, sums] : older_.own) weights[key] = sums.rows;
  for (Index i = 0; i < kept_.size(); ++i)
    weights[catalogue_.arm_of(kept_.version(i))] += kept_.rewards(i).count;
  return weights;
}

IVBANDIT_INLINE RewardRows RowRecord::sample(Index count) const {
  RewardRows rows =
      anchors_.picked(spread_rows(anchors_.size(), std::max(count / 2, count - kept_.size())));
  rows.append(kept_, spread_rows(kept_.size(), count - rows.size()));
  Picks order = Picks().run(0, rows.size());
  std::sort(order.begin(), order.end(), [](Index i, Index j) { return scramble(i) < scramble(j); });
  return rows.picked(order);
}

IVBANDIT_INLINE void RowRecord::plan_carry(const RowSums& sums, const TensorFeaturesPtr& features,
                                           RowSums& result, Steps& steps) const {
  if (!sums.features || sums.features == features) return sums.plan_copy(result, steps);
  const Picks all = Picks().run(0, anchors_.size());
  sums.plan_carry(features, anchors_.shown(all),
                  sums.pooled.is_empty() ? RowMatrix() : catalogue_.rows(anchors_.versions(all)),
                  result, steps);
}

IVBANDIT_INLINE bool RowRecord::keeps_absent_items() const {
  const Index n = kept_.size();
  if (std::min(n, catalogue_.items()) < 2 * kTensorTuning.least_items) return false;
  const auto is_absent = [&](Index i) {
    return absence_of(catalogue_.arm_of(kept_.version(i))) > kTensorTuning.absence;
  };
  return is_absent(n / 4) && is_absent(n / 2 - 1);
}

IVBANDIT_INLINE Index RowRecord::most_rows() const {
  const Index affordable = std::min(
      kTensorTuning.most_rows,
      kTensorTuning.most_numbers /
          (1 + inputs_.round_columns() + (catalogue_.has_features() ? inputs_.arm_columns() : 0)));
  return static_cast<Index>(std::max(
      std::min(static_cast<double>(affordable), kTensorTuning.kept_half_lives * half_life_),
      kTensorTuning.least_rows));
}

IVBANDIT_INLINE void RowRecord::add_row(const PlayedRound& round, Index arm, double reward,
                                        double weight, RewardRows& rows) {
  point_.clear();
  inputs_.append_round(round, point_);
  rows.add({point_.data(), point_.size()}, catalogue_.add(inputs_, round, arm, rewards_), reward,
           weight);
}

IVBANDIT_INLINE void RowRecord::add_anchors(const RewardRows& rows, Index first_rows,
                                            double weight) {
  const auto fresh =
      static_cast<Index>(std::ceil(static_cast<double>(kTensorTuning.sample_rows) *
                                   (weight / (weight + older_.rows() + logged_.rows()))));
  anchors_ = anchors_.picked(spread_rows(anchors_.size(), kTensorTuning.sample_rows - fresh));
  anchors_.append(rows, spread_rows(first_rows, fresh));
}

IVBANDIT_INLINE void RowRecord::tidy_catalogue() {
  std::set<ArmKey> versions, summed;
  for (const RewardRows* rows : {&kept_, &anchors_}) {
    for (Index i = 0; i < rows->size(); ++i) versions.insert(rows->version(i));
  }
  for (const auto& [key, sums] : older_.own) summed.insert(key);
  catalogue_.keep_only(std::move(versions), std::move(summed));
  offers_seen_ = 0;
}

}  // namespace ivbandit::detail
