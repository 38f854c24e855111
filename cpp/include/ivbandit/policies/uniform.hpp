// Every available arm is equally likely: the baseline that learns nothing.
#pragma once

#include "ivbandit/policies/policy_of.hpp"

namespace ivbandit {

class Uniform final : public detail::PolicyOf<Uniform, PolicyOptions> {
 public:
  explicit Uniform(PolicyOptions options = {});

 private:
  friend PolicyOf;

  // While a posterior is empty, every explorer shares the choice equally.
  static detail::Recipe recipe(const PolicyOptions& /*options*/);
};

}  // namespace ivbandit
