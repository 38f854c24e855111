// Floors under an explorer's probabilities, for the ways in which a model can be sure and wrong.
#pragma once

#include "ivbandit/data/forecast.hpp"

namespace ivbandit::detail {

struct Safeguard {
  // A numbered arm that looks poor may be a lottery, or be good on a few contexts. After t rewards
  // it gets the probability  rate / sqrt(t),  shared out if it has more than `insured` rivals.
  // Clicks cannot hide a jackpot, and get no such floor.
  double rate = 0.43;
  double insured = 4;
  // That floor fades for an arm more than this many deviations of the noise behind, where it costs
  // the most.
  double knee = 8;
  // An arm whose rewards have all been equal looks just like a lottery. It gets this multiple.
  double tied = 1.4;
  // An arm with many more rewards than  familiar sqrt(t)  is no lottery, and keeps this share.
  double familiar = 4;
  double familiar_share = 0.35;
  // An arm that keeps being offered and was never tried gets  untried / (K t).
  double untried = 16;

  // Whether any floor can be above 0, so that the others need not be called.
  static bool applies(const Forecast& forecast);

  // worths: (n, K), as the forecast writes them. They are overwritten.
  void operator()(const Forecast& forecast, double* worths, double* probabilities) const;

 private:
  static bool is_insured(const Forecast& forecast, const OfferedArm& arm) {
    const ArmRecords& all = *forecast.all_records;
    return is_numbered(arm.key) && !all.two_valued() && !all.partial();
  }

  double floor_of(const Forecast& forecast, const OfferedArm& arm, double behind,
                  double arms) const;
};

inline constexpr Safeguard kSafeguard;

}  // namespace ivbandit::detail
