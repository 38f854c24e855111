#pragma once

#include "ivbandit/evidence/rows/row_record.hpp"
#include "ivbandit/model/tensor_tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void RowRecord::add(const PlayedRound& round, Index arm, double reward, bool live) {
  if (live) newest_weight_ *= std::exp2(1 / half_life_);
  if (catalogue_.size() > 2 * most_rows() + limits::kNumberedArms) tidy_catalogue();
  for (Index a = 0; a < round.arms() && inputs_.dose(); ++a) doses_.extend(round.actions[a][0]);
  kept_.add(point_of(round, arm), reward, newest_weight_);
  count(reward, newest_weight_);
}

IVBANDIT_INLINE void RowRecord::note_offers(const PlayedRound& round) {
  if (offers_seen_ == 0) {
    for (const Index a : spread_rows(round.arms(), kTensorTuning.first_offers))
      catalogue_.add(inputs_, round, a);
  }
  catalogue_.add(inputs_, round, offers_seen_++ % round.arms());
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
      rows.add(point_of(round_of(log, i), 0), log.rewards[i], 1);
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
  closed_ = {};
  tidy_catalogue();
}

IVBANDIT_INLINE void RowRecord::close(RowSums sums) {
  // Arms with features change together, so they are weighed together.
  while (sums.features->reads_actions() && !sums.own.empty()) {
    const ArmKey key = sums.own.begin()->first;
    sums.pool(key, sums.features->action(catalogue_[key]).transpose());
  }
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
  for (Index i = 0; i < kept_.size(); ++i) weights[kept_.key(i)] += kept_.rewards(i).count;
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
                  sums.pooled.rows > 0 ? catalogue_.rows(anchors_.keys(all)) : RowMatrix(), result,
                  steps);
}

IVBANDIT_INLINE Index RowRecord::most_rows() const {
  const Index affordable = std::min(
      kTensorTuning.most_rows,
      kTensorTuning.most_numbers /
          (1 + inputs_.round_columns() + (catalogue_.all_numbered() ? 0 : inputs_.arm_columns())));
  return static_cast<Index>(std::max(
      std::min(static_cast<double>(affordable), kTensorTuning.kept_half_lives * half_life_),
      kTensorTuning.least_rows));
}

IVBANDIT_INLINE Span<double> RowRecord::point_of(const PlayedRound& round, Index arm) {
  const auto key = static_cast<double>(catalogue_.add(inputs_, round, arm));
  point_.clear();
  inputs_.append_round(round, point_);
  point_.append(Span<double>(&key, 1));
  return {point_.data(), point_.size()};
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
  std::set<ArmKey> in_use;
  for (const auto& [key, weight] : weights_by_arm()) in_use.insert(key);
  for (Index i = 0; i < anchors_.size(); ++i) in_use.insert(anchors_.key(i));
  catalogue_.keep_only(in_use);
  offers_seen_ = 0;
}

}  // namespace ivbandit::detail
