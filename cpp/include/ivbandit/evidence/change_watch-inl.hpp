#pragma once

#include "ivbandit/evidence/change_watch.hpp"

namespace ivbandit::detail {

struct ChangeTuning {
  // A stake wins at exp(this), which chance reaches once in tens of millions of rewards.
  double stake = 16;
  // One that took more rewards than this to win has met drift, or a step so small that it is as
  // good.
  double longest_abrupt = 300;
  // Drift is believed at this score, and a shorter half-life, which chance has more tries at, needs
  // log(this many rewards / the half-life) more.
  double score = 8;
  double rewards_a_try = 1e5;
  // A half-life that was just found starts so far ahead, and none falls further behind than this.
  // So one small step is soon done with, and lasting drift is not given up in a lull.
  double head_start = 2;
  double furthest_behind = 12;
  double lead_to_move = 1;
  // An arm that is forgotten must be explored again. So a policy does best with this multiple of
  // the half-life that predicts best.
  double slowing = 3;
  // The errors of a model that is still learning lean one way, by up to this share of its own
  // standard error.
  double slack = 0.5;
  // A stream's first errors only tell their size, and that is averaged over so many at most.
  double first_errors = 16;
  double memory = 4096;
  double largest_excess = 100;
  double least_weight = 16;  // It keeps the steps of nine coefficients from overshooting.
  double rewards_a_review = 16;
};
inline constexpr ChangeTuning kChangeTuning;

IVBANDIT_INLINE const ChangeWatch::Rates& ChangeWatch::rates() {
  static const Rates kValues = Rates::NullaryExpr(
      [](Index j) { return j + 1 < kRates ? std::log(2.0) / (50 * std::pow(3.0, j)) : 0; });
  return kValues;
}

IVBANDIT_INLINE std::optional<double> ChangeWatch::Stakes::add(double z, double slack,
                                                               double clock) {
  static const double kWon = std::exp(kChangeTuning.stake);
  const Each shifts(-1, -0.35, 0.35, 1);
  // Clipping only lowers the factor, and keeps a few wild rewards from winning by themselves.
  const Each x = (shifts * z - slack * shifts.abs()).max(-1.0).min(2.5);
  values = (values * (1 + x + x.square() / 2) / (1 + shifts.square() / 2)).max(1.0);
  starts = (values > 1).select(starts, clock);
  if (values.maxCoeff() < kWon) return {};
  Index winner = 0;
  values.maxCoeff(&winner);
  return starts[winner];
}

IVBANDIT_INLINE void ChangeWatch::add(const Surprise& surprise) {
  const double square = surprise.error * surprise.error / surprise.variance;
  if (verdict_ || !(square < kInfinity)) return;
  clock_ += 1;
  const auto place = static_cast<Index>(static_cast<std::uint64_t>(surprise.arm) % kStreams);
  if (place >= length(streams_)) streams_.resize(place + 1);
  Stream& stream = streams_[place];
  const double deviation = std::sqrt(surprise.variance * std::max(stream.excess, 1.0));
  stream.count = std::min(stream.count + 1, kChangeTuning.memory);
  const double share = 1 / (stream.count + 1);
  stream.excess +=
      share * (std::min(square, kChangeTuning.largest_excess * std::max(stream.excess, 1.0)) -
               stream.excess);
  stream.means += share * (surprise.probes - stream.means);
  stream.variances += share * ((surprise.probes - stream.means).square() - stream.variances);
  if (stream.count <= kChangeTuning.first_errors) return;

  const double z = surprise.error / deviation;
  const double reach = 1 + (surprise.probes - stream.means).square().sum();
  reach_ += reach;
  reached_squares_ += reach * square;
  const double slack =
      kChangeTuning.slack * std::sqrt(surprise.doubt * std::max(reached_squares_ / reach_, 1.0));
  for (Stakes* stakes : {&stream.stakes, &stakes_}) {
    const std::optional<double> began = stakes->add(z, slack, clock_);
    if (!began) continue;
    const bool was_gradual =
        half_life_ == kInfinity && clock_ - *began > kChangeTuning.longest_abrupt;
    Index best = 0;
    if (was_gradual && scores_.rowwise().maxCoeff().maxCoeff(&best) > kChangeTuning.head_start)
      return declare_drift(*began, best);
    return declare(*began, half_life_);
  }
  follow_drift(stream, surprise, deviation, half_life_ == kInfinity ? slack : 0);
  if (std::fmod(clock_, kChangeTuning.rewards_a_review) == 0) review_rate();
}

IVBANDIT_INLINE void ChangeWatch::follow_drift(Stream& stream, const Surprise& surprise,
                                               double deviation, double slack) {
  constexpr double kReach = 3;  // Of a probe, in its deviations.
  constexpr double kLeastVariance = 0.01;
  const double elapsed = clock_ - std::exchange(stream.last, clock_);
  stream.weight = stream.weight / (1 + elapsed * std::log(2.0) / half_life_) + 1;
  stream.weights = stream.weights / (1 + elapsed * rates()) + 1;
  const Rates gains = (stream.weights + kChangeTuning.least_weight).inverse();
  const double model_step = surprise.error / (stream.weight + kChangeTuning.least_weight);
  const Surprise::Probes probes =
      ((surprise.probes - stream.means) / (stream.variances + kLeastVariance).sqrt())
          .max(-kReach)
          .min(kReach);

  const double z = surprise.error / deviation;
  const double curvature = std::max((z * z + 2) / 6, half_life_ == kInfinity ? z * z / 2 : 0);
  const auto step_after = [&](const Rates& offset, Index kind) -> Rates {
    const Rates p = offset * (1 / deviation);
    scores_.col(kind) += z * p - curvature * p.square() - slack * p.abs();
    return gains * (surprise.error - offset) - model_step;
  };
  stream.offsets.col(0) += step_after(stream.offsets.col(0), 0);
  Rates offset = stream.offsets.col(1);
  for (Index k = 0; k < Surprise::kProbes; ++k) offset += probes[k] * stream.offsets.col(2 + k);
  const Rates step = step_after(offset, 1);
  stream.offsets.col(1) += step;
  for (Index k = 0; k < Surprise::kProbes; ++k) stream.offsets.col(2 + k) += probes[k] * step;
}

IVBANDIT_INLINE void ChangeWatch::review_rate() {
  Index best = 0;
  if (half_life_ == kInfinity) {
    static const Rates kBars =
        kChangeTuning.score + (rates() * kChangeTuning.rewards_a_try).max(1.0).log();
    scores_ = scores_.max(0.0);
    const Rates scores = scores_.rowwise().maxCoeff();
    if ((scores - kBars).maxCoeff(&best) <= 0) return;
    return declare_drift(clock_ - std::min(1 / rates()[best], clock_ / 2), best);
  }
  scores_ = (scores_ - scores_.maxCoeff()).max(-kChangeTuning.furthest_behind);
  const Rates scores = scores_.rowwise().maxCoeff();
  Index present = 0;
  (rates() - kChangeTuning.slowing * std::log(2.0) / half_life_).abs().minCoeff(&present);
  // It moves a step at a time, because a filter is less exact the further it is from the model.
  best = present > 0 && scores[present - 1] > scores[present + 1] ? present - 1 : present + 1;
  if (scores[best] < scores[present] + kChangeTuning.lead_to_move) return;
  half_life_ = half_life_of(best);
  for (Stream& stream : streams_) stream.weight = std::min(stream.weight, stream.weights[best]);
  if (half_life_ == kInfinity) scores_.setZero();
  verdict_ = {false, 0, half_life_};
}

IVBANDIT_INLINE double ChangeWatch::half_life_of(Index filter) {
  return kChangeTuning.slowing * std::log(2.0) / rates()[filter];
}

IVBANDIT_INLINE void ChangeWatch::declare_drift(double began, Index filter) {
  declare(began, half_life_of(filter));
  scores_.row(filter) = kChangeTuning.head_start;
}

IVBANDIT_INLINE void ChangeWatch::declare(double began, double half_life) {
  verdict_ = {true, static_cast<Index>(clock_ - began), half_life};
  half_life_ = half_life;
  stakes_ = {};
  stakes_.starts = clock_;
  reach_ = reached_squares_ = 0;
  // The sizes of the errors are learnt anew too, as the model's own have changed.
  Stream fresh;
  fresh.stakes = stakes_;
  streams_.assign(streams_.size(), fresh);
  scores_.setZero();
}

}  // namespace ivbandit::detail
