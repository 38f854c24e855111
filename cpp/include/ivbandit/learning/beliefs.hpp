// What a learner offers to choose by and to predict with.
#pragma once

#include <memory>
#include <variant>

#include "ivbandit/data/arm_records.hpp"
#include "ivbandit/model/keyed_posterior.hpp"
#include "ivbandit/model/posterior.hpp"

namespace ivbandit::detail {

// It borrows all that it points to.
struct Beliefs {
  using Model = std::variant<const Posterior*, const ArmPosterior*>;

  Model choices;  // Of what the policy maximises.
  Model effects;  // Of f.
  const ArmRecords* records = nullptr;
  // Where the mean reward must lie, which a model without a link does not know.
  RewardRange means = {-kInfinity, kInfinity};

  const Family& family() const;
  double unit() const;
};

// A copy of some beliefs that owns its parts. Copies of it share them.
class FrozenBeliefs {
 public:
  explicit FrozenBeliefs(const Beliefs& live);

  const Beliefs& operator*() const { return beliefs_; }

 private:
  template <typename Part>
  const Part* kept(const Part* part) {
    auto copy = std::make_shared<const Part>(*part);
    parts_.push_back(copy);
    return copy.get();
  }

  Beliefs beliefs_;
  std::vector<std::shared_ptr<const void>> parts_;
};

}  // namespace ivbandit::detail
