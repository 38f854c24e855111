// The default policy: valid under confounding, and with nothing to tune.
#pragma once

#include <memory>
#include <utility>

#include "ivbandit/policies/iv/iv_policy.hpp"
#include "ivbandit/policies/iv/overidentification.hpp"

namespace ivbandit {

// iv/options.hpp has its options, and iv/reward_model.hpp its model.
class IVBandit final : public detail::IVPolicy {
 public:
  explicit IVBandit(IVBanditOptions options = {})
      : IVPolicy(std::move(options), Trust::kInstruments) {}

  std::unique_ptr<Policy> fresh(std::uint64_t seed) const override {
    return reseeded<IVBandit>(options(), seed);
  }

  // Small if the confounder seems to act differently on different arms, which biases f when the
  // context is confounded. 1 where the test does not apply.
  double overidentification_p_value(const Execution& execution = {}) {
    return detail::overidentification_p_value(learner(), execution);
  }

  const IVBanditOptions& options() const override { return settings(); }
};

}  // namespace ivbandit
