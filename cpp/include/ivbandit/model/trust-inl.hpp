#pragma once

#include "ivbandit/model/marginal_likelihood.hpp"
#include "ivbandit/model/trust.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Matrix Trust::tempered(const Matrix& log, const Vector& variances,
                                       const Execution& execution) const {
  if (drift == 0) return log;
  return Integrated(log, drift * variances.cwiseMin(kWidest), Picks().run(0, log.rows()), execution)
      .form;
}

IVBANDIT_INLINE Trust Trust::weighed(const Matrix& log, const Matrix& live, const Vector& variances,
                                     const Vector& drifting, const Prior& prior,
                                     const Execution& execution) {
  constexpr double kHopeless = 6;  // Once the log weights have fallen so far, they do not recover.
  const auto log_mass = [&](const Matrix& form) {
    return integrated_to_target(form, variances, execution).log_mass();
  };
  Prior weights{};
  weights.fill(-kInfinity);
  double highest = -kInfinity;
  for (std::size_t k = 0; k < weights.size() && (k == 0 || weights[k - 1] > highest - kHopeless);
       ++k) {
    const Matrix told = Trust{1, kDrifts[k]}.tempered(log, drifting, execution);
    weights[k] = std::log(prior[k]) + log_mass(told + live) - log_mass(told);
    highest = std::max(highest, weights[k]);
  }
  double total = 0;
  for (double& weight : weights) weight = total += std::exp(weight - highest);
  const auto median =
      std::lower_bound(weights.begin(), weights.end() - 1, total / 2) - weights.begin();
  return {weights[1] / total, kDrifts[median]};
}

}  // namespace ivbandit::detail
