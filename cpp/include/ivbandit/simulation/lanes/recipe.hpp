// Which policies can play in lanes, and what the lanes must know of one.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "ivbandit/envs/world.hpp"
#include "ivbandit/kernels/monomials.hpp"
#include "ivbandit/policies/policy.hpp"

namespace ivbandit::detail::lanes {

// Monomial features, as steps over one array of slots:  [1, the inputs, the features].
struct Program {
  // slots[to] = scale slots[left] slots[right]
  struct Step {
    Index to, left, right;
    double scale;
  };

  Program() = default;
  Program(const Polynomial& polynomial, Index columns);

  Index first_feature() const { return 1 + inputs; }
  Index slots() const { return first_feature() + features; }

  Index inputs = 0;
  Index features = 0;
  std::vector<Step> steps;
};

// Uniform play needs no model.
struct NoModel {};

// UCB1, BetaThompson and EpsilonGreedy.
struct CountModel {};

// KernelUCB and KernelTS, over a polynomial kernel.
struct RidgeModel {
  Program features;
  double ridge = 1;
};

// DIV-ELS at finite rank.
struct PublishedModel {
  PublishedSettings settings;
  Schedule schedule;
  Program primal, dual;
  // A primal feature is a monomial of the context, times what the action makes of the rest.
  Program of_context;
  std::vector<Index> context_part;  // For each primal feature, its place among those monomials.
};

struct Recipe {
  std::shared_ptr<const Policy> judge;  // It checks rounds and rewards as the policy would.
  Layout layout;
  Index arms = 0;
  bool fixed_arms = true;
  Explorer explorer;
  std::variant<NoModel, CountModel, RidgeModel, PublishedModel> model;

  bool has_features() const {
    return std::holds_alternative<RidgeModel>(model) ||
           std::holds_alternative<PublishedModel>(model);
  }
};

// Null unless the policy can play this world in lanes. It does not depend on the runs.
std::shared_ptr<const Recipe> recipe_for(const World& world, const Policy& policy, Index delay);

}  // namespace ivbandit::detail::lanes
