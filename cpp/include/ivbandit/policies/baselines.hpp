// The textbook policies that a paper compares with, as they are published.
#pragma once

#include "ivbandit/policies/policy_of.hpp"

namespace ivbandit {

// Every available arm is equally likely.
class Uniform final : public detail::PolicyOf<Uniform, PolicyOptions> {
 public:
  explicit Uniform(PolicyOptions options = {});

 private:
  friend PolicyOf;

  // While a posterior is empty, every explorer shares the choice equally.
  static detail::Recipe recipe(const PolicyOptions& /*options*/);
};

struct UCB1Options : PolicyOptions {
  double scale = 1;  // The length of the range in which rewards lie.
};

// Auer, Cesa-Bianchi and Fischer: each arm once, and then the highest
// mean + scale sqrt(2 log t / n),  for an arm that had n of the t rewards.
class UCB1 final : public detail::PolicyOf<UCB1, UCB1Options> {
 public:
  explicit UCB1(UCB1Options options = {});

 private:
  friend PolicyOf;

  static detail::Recipe recipe(const UCB1Options& options);
};

// Thompson, and Agrawal and Goyal: the highest draw from Beta(1 + successes, 1 + failures).
class BetaThompson final : public detail::PolicyOf<BetaThompson, PolicyOptions> {
 public:
  explicit BetaThompson(PolicyOptions options = {});

 private:
  friend PolicyOf;

  static detail::Recipe recipe(const PolicyOptions& options);
};

struct EpsilonGreedyOptions : PolicyOptions {
  double epsilon = 0.1;
};

// Any arm with probability epsilon, and otherwise the highest mean. Untried arms come first.
class EpsilonGreedy final : public detail::PolicyOf<EpsilonGreedy, EpsilonGreedyOptions> {
 public:
  explicit EpsilonGreedy(EpsilonGreedyOptions options = {});

 private:
  friend PolicyOf;

  static detail::Recipe recipe(const EpsilonGreedyOptions& options);
};

struct OFULIVOptions : PolicyOptions {
  double noise = 1;  // The deviation of the reward's noise.
  double ridge = 1;
  double delta = 0.1;  // The chance that the confidence set ever misses the truth.
};

// Della Vecchia and Basu: optimism over the confidence set of linear two-stage least squares.
class OFULIV final : public detail::PolicyOf<OFULIV, OFULIVOptions> {
 public:
  explicit OFULIV(OFULIVOptions options = {});

 private:
  friend PolicyOf;

  static detail::Recipe recipe(const OFULIVOptions& options);
};

}  // namespace ivbandit
