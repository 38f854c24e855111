// All that the arm model has been told: the latest rows, sums over the older ones, and sums over
// logs that live rewards can overrule.
#pragma once

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "ivbandit/regression/arms/arm_design.hpp"

namespace ivbandit::detail {

class ArmEvidence {
 public:
  ArmEvidence(const Sight& sight, double half_life)
      : sight_(sight),
        half_life_(half_life),
        catalogue_(sight.arm_columns()),
        kept_(sight.round_columns()),
        anchors_(sight.round_columns()) {}

  // Ageing waits for catch_up, and until then each new reward counts for that much more. The rows
  // of a log do not age one another.
  void add(const PlayedRound& round, Index arm, double reward, bool live) {
    if (live) newest_weight_ *= std::exp2(1 / half_life_);
    if (catalogue_.size() > 2 * most_rows() + limits::kNumberedArms) tidy_catalogue();
    for (Index a = 0; a < round.arms() && sight_.dose(); ++a) doses_.extend(round.actions[a][0]);
    kept_.add(point_of(round, arm), reward, newest_weight_);
    count(reward, newest_weight_);
  }

  // The actions' features must also cover arms that are offered but not played.
  void note_offers(const PlayedRound& round) {
    constexpr Index kFirstOffers = 256;
    if (offers_seen_ == 0) {
      for (const Index a : spread_rows(round.arms(), kFirstOffers))
        catalogue_.add(sight_, round, a);
    }
    catalogue_.add(sight_, round, offers_seen_++ % round.arms());
  }

  // Comes before the parts of a log, so that they can all have the same features.
  void cover_doses(const Log& log) {
    if (!sight_.dose()) return;
    const DoseRange logged = DoseRange::of(log.actions_taken.values());
    doses_.extend(logged.low);
    doses_.extend(logged.high);
  }

  void count_log(const Log& log) {
    catch_up();
    for (const double reward : log.rewards) count(reward, 1);
    logged_rewards_ += log.rewards.size();
  }

  // Lets some rows of a log stand for it. Its sums must follow at the next fit.
  void announce(const Log& log) {
    const Index n = log.rewards.size();
    RewardRows rows(sight_.round_columns());
    for (const Index i : spread_rows(n, kArmTuning.sample_rows)) {
      if (!sight_.dose() || doses_.contains(log.actions_taken(i, 0)))
        rows.add(point_of(round_of(log, i), 0), log.rewards[i], 1);
    }
    add_anchors(rows, rows.size(), static_cast<double>(n));
    tidy_catalogue();
  }

  // Sums over more rows of the log that it has begun with, of which it holds a fair share.
  void add_sums(const ArmFeaturesPtr& features, const ArmSums& sums, const RewardTally& rewards) {
    const auto rows = static_cast<Index>(rewards.signs.count);
    if (complete()) add_anchors(kept_, kept_.size(), sums.rows());
    for (const auto& [key, own] : sums.own) catalogue_.add_numbered(key);
    ArmSums& ours = has_log() ? logged_ : older_;
    ours.merge(sums);
    ours.features = features;
    all_.merge(rewards);
    rewards_ += rows;
    if (has_log()) logged_rewards_ += rows;
  }

  void catch_up() {
    if (newest_weight_ == 1) return;
    const double factor = 1 / std::exchange(newest_weight_, 1);
    kept_.discount(factor);
    all_.summary.discount(factor);
    for (ArmSums* sums : {&older_, &logged_})
      sums->each([&](PartSums& part) { part.discount(factor); });
  }

  bool full() const { return kept_.size() >= most_rows(); }

  // Drops the oldest rows, for sums that hold them as well as all that the older sums hold.
  void replace_rows(Index count, ArmSums sums) {
    add_anchors(kept_, count, sums.rows() - older_.rows());
    kept_ = kept_.picked(Picks().run(count, kept_.size() - count));
    older_ = std::move(sums);
    tidy_catalogue();
  }

  // The older rows' sums over other features and own parts, with their targets multiplied.
  void plan_older(const ArmFeaturesPtr& features, const std::set<ArmKey>& with_own_parts,
                  double target_factor, ArmSums& sums, Steps& steps) const {
    plan_carry(older_, features, sums, steps);
    steps.then([this, target_factor, &with_own_parts, &sums] {
      for (const auto& [key, old] : older_.own) {
        if (with_own_parts.count(key) == 0)
          sums.pool(key, sums.features->action(catalogue_[key]).transpose());
      }
      sums.each([&](PartSums& part) { part.scale_targets(target_factor); });
    });
  }
  // The same for the logs. Their noise is multiplied too.
  void plan_logged(const ArmFeaturesPtr& features, double target_factor, ArmSums& sums,
                   Steps& steps) const {
    plan_carry(logged_, features, sums, steps);
    steps.then([target_factor, &sums] {
      sums.each([&](PartSums& part) {
        const double rows = part.rows;
        part.scale_targets(target_factor);
        part.discount(1 / (target_factor * target_factor));
        part.rows = rows;
      });
    });
  }

  void set_sums(ArmSums older, ArmSums logged) {
    older_ = std::move(older);
    logged_ = std::move(logged);
  }

  // Sums hold under one link only. This turns them into rows, which hold under any: the anchors,
  // each with the rewards that expected(round, arm) says one play there would bring. Those for the
  // live sums are kept. Those for the logs are returned, to be learnt as a log again.
  template <typename Expected>
  PastRounds restate_sums_as_rows(const Expected& expected) {
    constexpr double kPairsALoggedRow = 0.1;  // A confounded row tells far less than these do.
    catch_up();
    const auto one_play = [&](Index i) {
      return expected(anchors_.shown(i), catalogue_[anchors_.key(i)]);
    };
    RewardRows rows(sight_.round_columns());
    for (Index i = 0; i < anchors_.size() && older_.rows() > 0; ++i) {
      RewardSummary rewards = one_play(i);
      rewards.discount(older_.rows() / static_cast<double>(anchors_.size()));
      rows.append(anchors_.points().row(i), rewards);
    }
    rows.append(kept_, Picks().run(0, kept_.size()));

    std::vector<Index> picks;
    std::vector<double> rewards;
    for (const Index i : spread_rows(
             anchors_.size(), static_cast<Index>(std::ceil(kPairsALoggedRow * logged_.rows())))) {
      const RewardSummary one = one_play(i);
      picks.insert(picks.end(), {i, i});
      rewards.insert(rewards.end(),
                     {one.mean - std::sqrt(one.squares), one.mean + std::sqrt(one.squares)});
    }
    PastRounds log{anchors_.shown(picks),
                   catalogue_.rows(anchors_.keys(picks)),
                   Span<double>(rewards).vector(),
                   {}};
    kept_ = std::move(rows);
    anchors_ = RewardRows(sight_.round_columns());
    set_sums({}, {});
    return log;
  }

  // The weight of each arm's rewards, but for those that have been pooled.
  std::map<ArmKey, double> weights_by_arm() const {
    std::map<ArmKey, double> weights;
    for (const auto& [key, sums] : older_.own) weights[key] = sums.rows;
    for (Index i = 0; i < kept_.size(); ++i) weights[kept_.key(i)] += kept_.rewards(i).count;
    return weights;
  }

  // Up to `count` rows that stand for all, in an order that is as good as random.
  RewardRows sample(Index count) const {
    RewardRows rows =
        anchors_.picked(spread_rows(anchors_.size(), std::max(count / 2, count - kept_.size())));
    rows.append(kept_, spread_rows(kept_.size(), count - rows.size()));
    Picks order = Picks().run(0, rows.size());
    std::sort(order.begin(), order.end(),
              [](Index i, Index j) { return scramble(i) < scramble(j); });
    return rows.picked(order);
  }

  const Sight& sight() const { return sight_; }
  double half_life() const { return half_life_; }
  const Catalogue& catalogue() const { return catalogue_; }
  const RewardRows& kept() const { return kept_; }
  const ArmSums& logged() const { return logged_; }
  const ArmSums& older() const { return older_; }
  bool complete() const { return !has_older() && logged_.features == nullptr; }
  bool has_older() const { return older_.features != nullptr; }
  bool has_log() const { return logged_rewards_ > 0; }
  // Whether arms are known by their actions' columns, rather than by their numbers alone.
  bool describes_arms() const { return has_log() || !catalogue_.all_numbered(); }
  const DoseRange& doses() const { return doses_; }
  const RewardSigns& signs() const { return all_.signs; }
  Index live_rewards() const { return rewards_ - logged_rewards_; }
  Index rewards() const { return rewards_; }
  const RewardSummary& summary() const { return all_.summary; }
  const RewardRange& range() const { return all_.range; }
  bool two_valued() const { return all_.values.at_most_two(); }

 private:
  friend struct Stored<ArmEvidence>;

  void plan_carry(const ArmSums& sums, const ArmFeaturesPtr& features, ArmSums& result,
                  Steps& steps) const {
    if (!sums.features || sums.features == features) return sums.plan_copy(result, steps);
    const Picks all = Picks().run(0, anchors_.size());
    sums.plan_carry(features, anchors_.shown(all),
                    sums.pooled.rows > 0 ? catalogue_.rows(anchors_.keys(all)) : RowMatrix(),
                    result, steps);
  }

  // Refits read every kept row, and come often under a half-life. So then fewer are kept.
  Index most_rows() const {
    constexpr double kHalfLives = 2;
    constexpr double kLeastRows = 256;
    const Index affordable = std::min(
        kArmTuning.most_rows,
        kArmTuning.most_numbers /
            (1 + sight_.round_columns() + (catalogue_.all_numbered() ? 0 : sight_.arm_columns())));
    return static_cast<Index>(
        std::max(std::min(static_cast<double>(affordable), kHalfLives * half_life_), kLeastRows));
  }

  // [what the round showed, the arm's key], until the next call. The arm joins the catalogue.
  Span<double> point_of(const PlayedRound& round, Index arm) {
    const auto key = static_cast<double>(catalogue_.add(sight_, round, arm));
    point_.clear();
    sight_.append_round(round, point_);
    point_.append(Span<double>(&key, 1));
    return {point_.data(), point_.size()};
  }

  void count(double reward, double weight) {
    all_.add(reward, weight);
    ++rewards_;
  }

  // The first of these rows stand for so much weight, which is about to join the sums.
  void add_anchors(const RewardRows& rows, Index first_rows, double weight) {
    const auto fresh =
        static_cast<Index>(std::ceil(static_cast<double>(kArmTuning.sample_rows) *
                                     (weight / (weight + older_.rows() + logged_.rows()))));
    anchors_ = anchors_.picked(spread_rows(anchors_.size(), kArmTuning.sample_rows - fresh));
    anchors_.append(rows, spread_rows(first_rows, fresh));
  }

  void tidy_catalogue() {
    std::set<ArmKey> in_use;
    for (const auto& [key, weight] : weights_by_arm()) in_use.insert(key);
    for (Index i = 0; i < anchors_.size(); ++i) in_use.insert(anchors_.key(i));
    catalogue_.keep_only(in_use);
    offers_seen_ = 0;
  }

  Sight sight_;
  double half_life_;
  Catalogue catalogue_;
  RewardRows kept_;
  ArmSums older_, logged_;
  RewardRows anchors_;  // A fair share of the rows behind those sums.
  RewardTally all_;
  DoseRange doses_;  // Those that have been offered or logged, if the action is one.
  Index rewards_ = 0;
  Index logged_rewards_ = 0;
  Index offers_seen_ = 0;
  double newest_weight_ = 1;
  Tape point_;  // Working memory.
};

}  // namespace ivbandit::detail
