// Which link rewards get when no family is given.
#pragma once

#include "ivbandit/model/response.hpp"

namespace ivbandit::detail {

// In deviance. Moments assume less than a link does, so the logarithm must lead them by this much.
inline constexpr double kClearLead = 20;
// Demand mostly answers to a price in proportion, so there the identity must lead, by this much.
inline constexpr double kLeadAgainstDemand = 6;

// Purchases get the logit, and amounts the logarithm if it fits them well enough, where each is
// allowed.
struct LinkRule {
  bool allows_logit = true;
  bool allows_logarithm = true;
  double least_lead = kClearLead;

  // lead() is by how much the logarithm explains the rewards better than the identity does.
  template <typename Lead>
  Link best(const RewardSigns& signs, const Lead& lead) const {
    const Link narrowest = narrowest_link(signs);
    if (narrowest == Link::kLogit && allows_logit) return narrowest;
    return narrowest == Link::kLog && allows_logarithm && lead() > least_lead ? narrowest
                                                                              : Link::kIdentity;
  }

  // Whether rewards like these rule out a response that was picked.
  static bool rules_out(const RewardSigns& signs, const Response& response) {
    if (response.is_linear()) return false;
    if (response.link() == Link::kLog) return !signs.are_amounts();
    return !signs.are_successes() || Response::of(Link::kLogit, signs).unit != response.unit;
  }
};

}  // namespace ivbandit::detail
