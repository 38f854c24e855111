#pragma once

#include <memory>
#include <utility>

#include "ivbandit/evidence/points/likelihood_certificate.hpp"
#include "ivbandit/model/likelihood_expansion.hpp"
#include "ivbandit/model/score_step.hpp"
#include "ivbandit/model/solver.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE double predictive_loss(const Family& family, double score, double variance,
                                       double reward) {
  constexpr int kNodesASide = 32;
  constexpr double kSpacing = 0.25;  // In deviations of z, given the reward.
  constexpr double kTwoPi = 6.283185307179586;
  constexpr double kCertain = 1e-20;
  if (variance < kCertain) return family.loss(score, 1, reward);
  const auto energy = [&](double z) {
    return family.loss(z, 1, reward) + (z - score) * (z - score) / (2 * variance);
  };
  const double mode = mode_of_score({family, {}}, score, variance, reward);
  const double step = kSpacing / std::sqrt(family.weight(mode, 1, reward) + 1 / variance);
  double sum = 0;
  for (int node = -kNodesASide; node <= kNodesASide; ++node)
    sum += std::exp(energy(mode) - energy(mode + node * step));
  return energy(mode) - std::log(sum * step / std::sqrt(kTwoPi * variance));
}

IVBANDIT_INLINE void LikelihoodCertificate::certify(Posterior& posterior, const Tallies& tallies) {
  const auto fresh = static_cast<double>(fresh_);
  const bool affordable = fresh >= kTuning.least_new_share * static_cast<double>(tallies.size());
  const bool due =
      (growth_ > kTuning.drift_factor && affordable) ||
      kTuning.refit_growth * fresh > (kTuning.refit_growth - 1) * total(tallies.counts());
  if (posterior.confidence_set && !(due && tallies.complete())) return;

  const Index p = posterior.theta.size();
  const Likelihood all = tallies.likelihood(
      posterior.family, tallies.design(*posterior.features, posterior.constant, tallies.size()),
      posterior.centre);
  LikelihoodSet::Parts parts = known_parts(posterior);
  parts.features = posterior.features;
  parts.points = tallies.points().matrix();
  parts.counts = all.counts;
  parts.sums = all.sums;
  parts.level =
      predictive_loss_ - std::log(bounds_.delta) + bounds_.ridge * bounds_.norm * bounds_.norm / 2;
  parts.centre = posterior.theta;
  if (tallies.size() > 0) {
    Model ridge;
    ridge.append(p, Variance::exactly(1 / bounds_.ridge));
    LikelihoodExpansion expansion(ridge, all, posterior.theta);
    parts.centre = solve(ridge, {}, {}, &expansion).mean;
  }
  posterior.confidence_set = std::make_shared<const LikelihoodSet>(std::move(parts));
  growth_ = 1;
  fresh_ = 0;
}

IVBANDIT_INLINE LikelihoodSet::Parts LikelihoodCertificate::known_parts(
    const Posterior& posterior) const {
  LikelihoodSet::Parts parts;
  parts.constant = posterior.constant;
  parts.family = posterior.family;
  parts.offset = posterior.centre;
  parts.ridge = bounds_.ridge;
  parts.norm = bounds_.norm;
  return parts;
}

}  // namespace ivbandit::detail
