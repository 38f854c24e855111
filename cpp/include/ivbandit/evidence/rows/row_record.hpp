// What rewards have said over tensor features: the latest rows, sums over the older ones, and sums
// over logs that live rewards can overrule.
#pragma once

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "ivbandit/data/reward_rows.hpp"
#include "ivbandit/evidence/rows/row_sums.hpp"

namespace ivbandit::detail {

class RowRecord {
 public:
  RowRecord(const InputLayout& inputs, double half_life)
      : inputs_(inputs),
        half_life_(half_life),
        catalogue_(inputs.arm_columns()),
        kept_(inputs.round_columns()),
        anchors_(inputs.round_columns()) {}

  // Ageing waits for catch_up, and until then each new reward counts for that much more. The rows
  // of a log do not age one another.
  void add(const PlayedRound& round, Index arm, double reward, bool live);

  // The actions' features must also cover arms that are offered but not played.
  void note_offers(const PlayedRound& round);

  // For an action that turns out to be a dose.
  void read_doses();

  // Comes before the parts of a log, so that they can all have the same features.
  void cover_doses(const Log& log);

  void count_log(const Log& log) {
    catch_up();
    for (const double reward : log.rewards) count(reward, 1);
    logged_rewards_ += log.rewards.size();
  }

  // Lets some rows of a log stand for it. Its sums must follow at the next fit.
  void announce(const Log& log);

  // Sums over more rows of the log that it has begun with, of which it holds a fair share.
  void add_sums(const TensorFeaturesPtr& features, const RowSums& sums, const RewardTally& rewards);
  void catch_up();

  bool full() const {
    return kept_.size() >= most_rows() || kept_.pair_cells() >= kTensorTuning.most_numbers ||
           keeps_absent_items();
  }

  // Drops the oldest rows, for sums that hold them as well as all that the older sums hold.
  void replace_rows(Index count, RowSums sums);

  // Sums over its rows or its logs, carried to other features.
  void plan_carry(const RowSums& sums, const TensorFeaturesPtr& features, RowSums& result,
                  Steps& steps) const;

  // At a change. The sums hold all that the kept rows and the older sums do.
  void close(RowSums sums);
  // What is older than the new half-life loses its weight at once.
  void set_half_life(double half_life);
  void set_sums(RowSums older, RowSums logged, RowSums closed) {
    closed_ = std::move(closed);
    older_ = std::move(older);
    logged_ = std::move(logged);
  }

  // The weight of each arm's rewards, but for those that have been pooled.
  std::map<ArmKey, double> weights_by_arm() const;

  // The rewards since an item was last on offer.
  Index absence_of(ArmKey key) const {
    return rewards_ - catalogue_.offered_at(key).value_or(rewards_);
  }

  // Up to `count` rows that stand for all, in an order that is as good as random.
  RewardRows sample(Index count) const;

  const InputLayout& inputs() const { return inputs_; }
  double half_life() const { return half_life_; }
  const Catalogue& catalogue() const { return catalogue_; }
  const RewardRows& kept() const { return kept_; }
  const RewardRows& anchors() const { return anchors_; }
  const RowSums& logged() const { return logged_; }
  const RowSums& older() const { return older_; }
  // The rewards before the last change. Each fit weighs them against the kept rows, and the older
  // sums are what is left of them. That becomes final when the next rows are summed.
  const RowSums& closed() const { return closed_; }
  Index since_change() const { return live_rewards() - closed_at_; }
  bool complete() const { return !has_older() && logged_.features == nullptr; }
  bool has_older() const { return older_.features != nullptr; }
  bool has_log() const { return logged_rewards_ > 0; }
  // Whether arms are known by their actions' columns, rather than by their numbers alone.
  bool describes_arms() const { return has_log() || catalogue_.has_features(); }
  // Whether fields, categories or items may come and go.
  bool is_open() const {
    return inputs_.layout.has_records || catalogue_.has_names() || kept_.pair_cells() > 0;
  }
  const DoseRange& doses() const { return doses_; }
  const RewardSigns& signs() const { return all_.signs; }
  Index live_rewards() const { return rewards_ - logged_rewards_; }
  Index rewards() const { return rewards_; }
  const RewardSummary& summary() const { return all_.summary; }
  const RewardRange& range() const { return all_.range; }
  bool two_valued() const { return all_.values.at_most_two(); }

 private:
  friend struct Stored<RowRecord>;

  // Refits read every kept row, and come often under a half-life. So then fewer are kept.
  Index most_rows() const;
  // An item can give way only once its rows are sums, and rows that repeat might never be.
  bool keeps_absent_items() const;

  // The arm joins the catalogue.
  void add_row(const PlayedRound& round, Index arm, double reward, double weight, RewardRows& rows);

  void count(double reward, double weight) {
    all_.add(reward, weight);
    ++rewards_;
  }

  // The first of these rows stand for so much weight, which is about to join the sums.
  void add_anchors(const RewardRows& rows, Index first_rows, double weight);
  void tidy_catalogue();

  InputLayout inputs_;
  double half_life_;
  Catalogue catalogue_;
  RewardRows kept_;
  RowSums older_, logged_, closed_;
  RewardRows anchors_;  // A fair share of the rows behind those sums.
  RewardTally all_;
  DoseRange doses_;  // Those that have been offered or logged, if the action is one.
  Index rewards_ = 0;
  Index logged_rewards_ = 0;
  Index closed_at_ = 0;
  Index offers_seen_ = 0;
  double newest_weight_ = 1;
  Tape point_;  // Working memory.
};

}  // namespace ivbandit::detail
