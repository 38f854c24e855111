// What a learner offers to choose by and to predict with.
#pragma once

#include <memory>

#include "ivbandit/data/arm_records.hpp"
#include "ivbandit/model/posterior.hpp"

namespace ivbandit::detail {

// It borrows all that it points to.
struct Beliefs {
  const Posterior* choices = nullptr;  // Of what the policy maximises.
  const Posterior* effects = nullptr;  // Of f.
  const ArmRecords* records = nullptr;
  // Where the mean reward must lie, which a model without a link does not know.
  RewardRange means = {-kInfinity, kInfinity};
};

// A copy of some beliefs that owns its parts. Copies of it share them.
class FrozenBeliefs {
 public:
  explicit FrozenBeliefs(const Beliefs& live)
      : choices_(std::make_shared<const Posterior>(*live.choices)),
        effects_(live.effects == live.choices ? choices_
                                              : std::make_shared<const Posterior>(*live.effects)),
        records_(live.records != nullptr ? std::make_shared<const ArmRecords>(*live.records)
                                         : nullptr),
        means_(live.means) {}

  Beliefs operator*() const { return {choices_.get(), effects_.get(), records_.get(), means_}; }

 private:
  std::shared_ptr<const Posterior> choices_, effects_;
  std::shared_ptr<const ArmRecords> records_;
  RewardRange means_;
};

}  // namespace ivbandit::detail
