// The policies of a table, with one run in each lane of a Real. No number passes from one lane to
// another. A lambda here would not be compiled for the instruction set.

#include "ivbandit/explore/rules.inc"
#include "ivbandit/simulation/lanes/numbers.inc"

#include "ivbandit/base/bits.inc"
#include "ivbandit/base/keyed_draws.inc"
#include "ivbandit/envs/formulas.inc"
#include "ivbandit/simulation/lanes/random.inc"
#include "ivbandit/simulation/lanes/worlds.inc"

#include "ivbandit/simulation/lanes/counts.inc"
#include "ivbandit/simulation/lanes/published.inc"
#include "ivbandit/simulation/lanes/ridge.inc"

class Blind {
 public:
  explicit Blind(const Recipe& recipe) : K_(recipe.arms), probabilities_(K_) {
    for (Index a = 0; a < K_; ++a) probabilities_[a] = all(1 / static_cast<double>(K_));
  }

  Real choose(const Turn& /*turn*/, Real uniform) {
    return arm_at(probabilities_.data(), K_, uniform);
  }
  static Real learn(const Turn& /*turn*/, Real /*arm*/, Real /*reward*/) { return Real{}; }

 private:
  Index K_;
  Reals probabilities_;
};

// A Model has  choose(turn, uniform),  and  learn(turn, arm, reward),  which returns what it
// had expected of that arm.
template <typename Model>
class TableOf final : public Table {
 public:
  template <typename... Arguments>
  TableOf(const Recipe& recipe, Seats seats, const Arguments&... arguments)
      : K_(recipe.arms),
        seats_(seats),
        worlds_(recipe, seats),
        model_(recipe, arguments...),
        random_(Random()),
        uniforms_(kRoundsABlock),
        arms_(kRoundsABlock) {
    for (Index lane = 0; lane < seats.count; ++lane) {
      const std::uint64_t seed = seats.runs[lane].policy_seed;
      random_.set(lane, Random(seed));
      set_lane(seeds_, lane, scramble(Thompson::seeded(1, seed).seed));
    }
  }

  RewardRange play(Index n) override {
    const Index K = K_, first = seats_.runs->tally.played();
    const bool measures = seats_.runs->tally.wants_error();
    worlds_.draw(n);
    Generators random = random_;
    for (Index i = 0; i < n; ++i) uniforms_[i] = random.uniform();
    random_ = random;
    for (Index lane = 0; lane < seats_.count; ++lane)  // A checkpoint starts them anew.
      set_lane(squared_errors_, lane, seats_.runs[lane].tally.totals().squared_errors);
    for (Index i = 0; i < n; ++i) {
      const Turn turn{worlds_.block(), i, first + i, seats_, seeds_};
      const Real arm = arms_[i] = model_.choose(turn, uniforms_[i]);
      const Real* means = &worlds_.block().means[i * K];
      const Real mean = of_arm(means, K, 1, arm);
      const Real reward = worlds_.reward(i, arm, mean);
      const Real error = model_.learn(turn, arm, reward) - mean;
      regret_ += highest_of(means, K) - mean;
      earned_ += reward;
      if (measures) squared_errors_ += error * error;
      low_ = reward < low_ ? reward : low_;
      high_ = reward > high_ ? reward : high_;
    }
    return report(n);
  }

 private:
  RewardRange report(Index n) {
    RewardRange range;
    for (Index lane = 0; lane < seats_.count; ++lane) {
      Run& run = seats_.runs[lane];
      run.tally.totals() = {lane_of(regret_, lane), lane_of(earned_, lane),
                            lane_of(squared_errors_, lane)};
      range = {std::min(range.low, lane_of(low_, lane)),
               std::max(range.high, lane_of(high_, lane))};
      for (Index i = 0; i < n && run.records_arms; ++i)
        run.arms.push_back(static_cast<Index>(arms_(i, lane)));
    }
    return range;
  }

  Index K_;
  Seats seats_;
  Worlds worlds_;
  Model model_;
  Generators random_;  // It draws the arms.
  Bits seeds_ = {};
  Real regret_ = {}, earned_ = {}, squared_errors_ = {};
  Real low_ = all(kInfinity), high_ = all(-kInfinity);
  Reals uniforms_, arms_;
};

inline std::unique_ptr<Table> table_for(const Recipe& recipe, Seats seats) {
  if (const auto* model = std::get_if<RidgeModel>(&recipe.model))
    return std::unique_ptr<Table>(new TableOf<Ridge>(recipe, seats, *model));
  if (const auto* model = std::get_if<PublishedModel>(&recipe.model))
    return std::unique_ptr<Table>(
        new TableOf<Published>(recipe, seats, *model, seats.runs->tally.rounds_left()));
  if (std::holds_alternative<CountModel>(recipe.model))
    return std::unique_ptr<Table>(new TableOf<Counts>(recipe, seats));
  return std::unique_ptr<Table>(new TableOf<Blind>(recipe, seats));
}
