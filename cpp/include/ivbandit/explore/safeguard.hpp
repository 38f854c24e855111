// Floors under an explorer's probabilities, for the ways in which a model can be sure and wrong.
// Each is spent only where something could still be hiding, and each ends.
#pragma once

#include "ivbandit/data/forecast.hpp"

namespace ivbandit::detail {

struct Safeguard {
  // An arm's first few rewards may be unlike the rest, so after t rewards a named arm is owed
  // first log(t), times the root of the coefficients that it must learn, up to so many. That is
  // shared out if there are more than `insured` arms.
  double first = 0.65;
  double most_slopes = 16;
  double insured = 12;
  // An arm that may be a lottery is owed  rate sqrt(t)  rewards, up to `most`, which are shared out
  // if there are more than so many `arms` like it.
  struct Tickets {
    double rate, most, arms;
    double crowd = kInfinity;  // So many are no lotteries, but just poor.
  };
  // It may be one if this share of its rewards are blanks: the same, and its lowest. A prize that
  // comes one time in fifty then shows 99 times in 100.
  double blank_share = 0.8;
  Tickets of_blanks{4, 230, 4};
  // It may also be if it has paid nothing, to within so many standard errors, while the best arm
  // pays so many deviations. Most such arms are just poor, so 96 times in 100 will do. Any other
  // noisy arm cannot be told from a poor one, and trying them all would cost many times the usual
  // regret.
  double errors_of_nothing = 3.5;
  double clear_pay = 3;
  Tickets of_nothing{3.5, 160, 1, 3};
  // An arm that looks poor may be good on a few contexts. Looking for those costs a round
  // premium / (sqrt(t) (1 + t / term))  deviations of the noise, for all arms together.
  double premium = 0.6;
  double term = 10'000;
  // An arm with many more rewards than  familiar sqrt(t)  has been seen widely, and keeps this
  // share.
  double familiar = 4;
  double familiar_share = 0.35;
  // An arm that keeps being offered and was never tried gets  untried / (K t).
  double untried = 16;

  // Raises the probabilities, (n, K), of a forecast that has records. `work` is working memory.
  void operator()(Forecast& forecast, double* probabilities, std::vector<double>& work) const;

 private:
  // Clicks can hide no jackpot, and a model of them is seldom sure of a small region. Arms with
  // features are only searched for regions, and only where the cost of that is known.
  // Prices speak for each other, and so do items that never come again.
  static bool is_insured(const Forecast& forecast, const OfferedArm& arm) {
    const ArmRecords& all = *forecast.all_records;
    return !all.two_valued() && !all.partial() &&
           (is_named(arm.key) ||
            (forecast.knows_noise && all.arms_recur() && !forecast.rounds.has_prices()));
  }

  // `best` is the highest of the arms' mean rewards, and `variance` that around each arm's own.
  // Null unless it may be a lottery.
  const Tickets* tickets_of(const ArmRecord& record, double best, double variance) const;
  // From how far each arm of round i is behind to its floor, in place.
  void write_floors(const Forecast& forecast, Index i, double* floors) const;
};
inline constexpr Safeguard kSafeguard;

}  // namespace ivbandit::detail
