// What every public policy does alike with its own kind of options.
#pragma once

#include <memory>
#include <utility>

#include "ivbandit/policies/policy.hpp"

namespace ivbandit::detail {

// The base of a public policy, whose recipe is  Kind::recipe(options).
template <typename Kind, typename Options, typename Base = Policy>
class PolicyOf : public Base {
 public:
  std::unique_ptr<Policy> fresh(std::uint64_t seed) const final {
    Options reseeded = options_;
    reseeded.seed = seed;
    return std::make_unique<Kind>(std::move(reseeded));
  }

  std::unique_ptr<Policy> branch(std::uint64_t seed) const final {
    std::unique_ptr<Policy> copy = fresh(seed);
    if (this->has_learnt()) static_cast<PolicyOf&>(*copy).learn_from(*this, seed);
    return copy;
  }

  const Options& options() const final { return options_; }

 private:
  friend Kind;

  explicit PolicyOf(Options options)
      : Base(options, Kind::recipe(options)), options_(std::move(options)) {}

  Options options_;
};

}  // namespace ivbandit::detail
