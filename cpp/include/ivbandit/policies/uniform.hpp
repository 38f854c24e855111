// Every available arm is equally likely: the baseline that learns nothing.
#pragma once

#include <memory>

#include "ivbandit/policies/policy.hpp"

namespace ivbandit {

class Uniform final : public Policy {
 public:
  explicit Uniform(PolicyOptions options = {})
      : Policy(options, Schedule::doubling(), Clock::kDecisions, {}),
        options_(std::move(options)) {}

  std::unique_ptr<Policy> fresh(std::uint64_t seed) const override {
    return reseeded<Uniform>(options_, seed);
  }

  const PolicyOptions& options() const override { return options_; }

 protected:
  void serialize_state(detail::Archive& /*archive*/, const detail::Layout& /*layout*/) override {}

  void assign_probabilities(const Rounds& rounds, double* out) override {
    std::fill_n(out, rounds.size * rounds.arms, 0.0);
    weigh_gaps(rounds, 0, out);
  }
  void learn(const detail::PlayedRound& /*round*/, Index /*taken*/, double /*reward*/,
             const Execution& /*execution*/) override {}
  void learn_log(const Log& /*log*/, const Execution& /*execution*/) override {}
  void refit(const Execution& /*execution*/) override {}
  void estimate(const MatrixIn& /*X*/, VectorOut out) override { out.setZero(); }

 private:
  PolicyOptions options_;
};

}  // namespace ivbandit
