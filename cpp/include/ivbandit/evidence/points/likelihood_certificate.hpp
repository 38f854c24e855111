// Keeps a likelihood-ratio confidence set in step with the rewards.
#pragma once

#include "ivbandit/evidence/points/tallies.hpp"
#include "ivbandit/model/confidence.hpp"
#include "ivbandit/model/posterior.hpp"

namespace ivbandit::detail {

// -log of the integral over z of  N(z; score, variance) exp(-loss(z)):  the loss of a prediction
// that allows for its own error. The sum leaves out far tails, which errs on the safe side.
double predictive_loss(const Family& family, double score, double variance, double reward);

// A set holds for good once it is made, so a new one can wait until it would be clearly smaller.
class LikelihoodCertificate {
 public:
  explicit LikelihoodCertificate(const theory::Bounds& bounds) : bounds_(bounds) {}

  // The score and its variance are those from before the reward.
  void observe(const Family& family, double score, double variance, double reward) {
    predictive_loss_ += predictive_loss(family, score, variance, reward);
    growth_ *= 1 + family.expected_weight(score) * variance;
    ++fresh_;
  }

  // Gives the posterior a new set if it has none, or if one is due.
  void certify(Posterior& posterior, const Tallies& tallies);

 private:
  friend struct Stored<LikelihoodCertificate>;

  // Those that follow from the settings.
  LikelihoodSet::Parts known_parts(const Posterior& posterior) const;

  theory::Bounds bounds_;
  double predictive_loss_ = 0;  // Q
  // Since the last set: the factor by which the precision's determinant has grown, and the rewards.
  double growth_ = 1;
  Index fresh_ = 0;
};

}  // namespace ivbandit::detail
