// Floors under an explorer's probabilities, for the ways in which a model can be sure and wrong.
// Each is spent only where something could still be hiding, and each ends.
#pragma once

#include "ivbandit/data/forecast.hpp"

namespace ivbandit::detail {

struct Safeguard {
  // An arm's first few rewards may be unlike the rest, so after t rewards a numbered arm is owed
  // first log(t). What is owed is shared out if there are more than `insured` such arms.
  double first = 1;
  double insured = 12;
  // An arm that may be a lottery is owed  lottery sqrt(t)  rewards, until a prize that comes one
  // time in fifty would have shown 99 times in 100.
  double lottery = 4;
  double most_tickets = 230;
  double lotteries = 4;
  // It may be one if this share of its rewards are blanks: the same, and its lowest. It may also be
  // if it has paid nothing, to within so many standard errors, while the best arm pays so many
  // deviations. An arm that is noisy, and no more than that, cannot be told from any other poor
  // one.
  double blank_share = 0.8;
  double errors_of_nothing = 3;
  double clear_pay = 2.75;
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
  // Clicks can hide no jackpot, and a model of them is seldom sure of a small region.
  static bool is_insured(const Forecast& forecast, const OfferedArm& arm) {
    const ArmRecords& all = *forecast.all_records;
    return is_numbered(arm.key) && !(all.two_valued() && all.variance() > 0) && !all.partial();
  }

  // `best` is the highest of the arms' mean rewards, and `variance` that around each arm's own.
  bool may_be_lottery(const ArmRecord& record, double best, double variance) const;
  // From how far each arm of round i is behind to its floor, in place.
  void write_floors(const Forecast& forecast, Index i, double* floors) const;
};
inline constexpr Safeguard kSafeguard;

}  // namespace ivbandit::detail
