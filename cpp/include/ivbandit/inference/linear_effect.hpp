// Which estimate and which interval can be trusted, given how strong and how many the instruments
// are.
#pragma once

#include "ivbandit/inference/linear_tests.hpp"
#include "ivbandit/inference/student_t.hpp"

namespace ivbandit::detail {

enum class Method : std::uint8_t { kTwoStage, kJackknife, kAndersonRubin, kNone };

struct LinearEffect {
  double estimate = 0;        // By two-stage least squares.
  double std_error = 0;       // HC1, or CR1.
  double naive_estimate = 0;  // By ordinary least squares.
  double naive_std_error = 0;
  double jackknife_estimate = 0;
  Strength strength;
  bool weak = false;

  Method method = Method::kTwoStage;
  Estimate recommended;
  double cautious_error = 0;  // That of the recommended estimate, unless the instruments are weak.
  double degrees_of_freedom = 1;

  // The square of how much wider the cautious interval is than the usual one. Few or uneven
  // clusters raise it.
  double caution() const {
    if (!(0 < std_error && std_error <= cautious_error && cautious_error < kInfinity)) return 1;
    const double critical =
        student_critical_value(kConfidenceLevel, static_cast<Index>(degrees_of_freedom));
    return std::pow(critical * cautious_error / Estimate::normal(0, std_error * std_error).high, 2);
  }
};

// The limits keep the coverage above 92% where the confounding is nearly as strong as can be.
struct MethodLimits {
  double weak_f = 10;  // Staiger and Stock's rule of thumb.
  // An estimate is near normal from this concentration on, which is m (F - 1) for m instruments,
  double concentration = 50;
  // and jackknife IV also needs this multiple of the root of m (Mikusheva and Sun).
  double concentration_a_root = 12;
  // Two-stage least squares is biased by up to (m - 1) / sqrt(m F) standard errors.
  double bias = 0.35;
};

// The effect has all but its recommendation. `set` is the Anderson-Rubin set, or null.
inline void choose_method(LinearEffect& effect, Index instruments, bool singular, double variance,
                          double jackknife_variance, const ConfidenceSet* set) {
  constexpr MethodLimits kLimits;
  const double critical =
      student_critical_value(kConfidenceLevel, static_cast<Index>(effect.degrees_of_freedom));
  // With few units, chance alone gives a larger F.
  const double f = effect.strength.cautious_f * std::pow(Estimate::normal(0, 1).high / critical, 2);
  const auto m = static_cast<double>(instruments);
  const bool normal =
      m * (f - 1) >= std::max(kLimits.concentration, kLimits.concentration_a_root * std::sqrt(m));
  const bool biased = m - 1 > kLimits.bias * std::sqrt(m * f);
  const double centre = biased ? effect.jackknife_estimate : effect.estimate;
  effect.weak = singular || (!normal && f < kLimits.weak_f);
  effect.cautious_error = std::sqrt(biased ? jackknife_variance : variance);
  effect.recommended = {centre, centre - critical * effect.cautious_error,
                        centre + critical * effect.cautious_error};
  effect.method = biased ? Method::kJackknife : Method::kTwoStage;
  if (!singular && (normal || (set == nullptr && !effect.weak))) return;

  Estimate& interval = effect.recommended;
  if (singular || set == nullptr) {
    effect.method = Method::kNone;
    interval = {effect.estimate, -kInfinity, kInfinity};
    return;
  }
  // Instruments that nearly disagree give a set that is empty or far too narrow, so with several
  // the usual interval stays in it.
  effect.method = Method::kAndersonRubin;
  const double margin = instruments > 1 ? critical * std::sqrt(variance) : 0;
  interval = {effect.estimate, effect.estimate - margin, effect.estimate + margin};
  if (set->empty()) return;
  interval.low = std::min(interval.low, set->front().low);
  interval.high = std::max(interval.high, set->back().high);
}

}  // namespace ivbandit::detail
