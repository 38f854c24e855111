#pragma once

#include <optional>
#include <stdexcept>
#include <utility>

#include "ivbandit/kernels/exact_features.hpp"
#include "ivbandit/policies/backstage.hpp"
#include "ivbandit/policies/baselines.hpp"
#include "ivbandit/policies/divels.hpp"
#include "ivbandit/policies/kernel_ridge.hpp"
#include "ivbandit/simulation/lanes/recipe.hpp"

namespace ivbandit::detail::lanes {

// Beyond these, a policy's own matrix products fill the registers as well, and a lone run would
// pay too much for the idle lanes.
inline constexpr Index kMostFeatures = 64;
inline constexpr Index kMostArmsWithFeatures = 32;
inline constexpr Index kMostArms = 256;

IVBANDIT_INLINE Program::Program(const Polynomial& polynomial, Index columns)
    : inputs(columns), features(length(polynomial)) {
  MonomialFeatures(polynomial)
      .each_step([&](Index j, Index parent, Span<Index> factors, double scale) {
        const Index to = first_feature() + j;
        Index left = parent < 0 ? 0 : first_feature() + parent;
        const Index* factor = factors.begin();
        if (left == 0 && factors.size() > 1) left = 1 + *factor++;
        steps.push_back({to, left, factor == factors.end() ? 0 : 1 + *factor++, scale});
        for (; factor != factors.end(); ++factor) steps.push_back({to, to, 1 + *factor, 1});
      });
}

// Empty unless the kernel is a small polynomial.
inline std::optional<Polynomial> small_polynomial(const Kernel& kernel, Index columns, Index most) {
  if (!kernel.finite_rank() || kernel.uses(Shape::kDelta)) return {};
  const ExactExpansion expansion = expand_exactly(kernel, MatrixView(nullptr, 0, columns));
  if (expansion.dimension > static_cast<double>(most) || expansion.dimension == 0) return {};
  Polynomial polynomial;
  expansion.parts.at(0).monomials().each_step(
      [&](Index /*j*/, Index parent, Span<Index> factors, double scale) {
        Monomial monomial = parent < 0 ? Monomial() : polynomial[parent];
        monomial.columns.insert(monomial.columns.end(), factors.begin(), factors.end());
        monomial.weight *= scale * scale;
        polynomial.push_back(std::move(monomial));
      });
  return polynomial;
}

inline std::optional<RidgeModel> ridge_model(const KernelUCBOptions& options,
                                             const Layout& layout) {
  if (!options.kernel || std::isfinite(options.half_life)) return {};
  const auto polynomial =
      small_polynomial(*options.kernel, layout.inputs(), std::min(kMostFeatures, options.rank));
  if (!polynomial) return {};
  return RidgeModel{{*polynomial, layout.inputs()}, options.ridge};
}

inline std::optional<PublishedModel> published_model(const DIVELSOptions& options,
                                                     const Layout& layout) {
  const PublishedSettings settings = options.settings();
  const auto primal = small_polynomial(options.kernel, layout.inputs(), kMostFeatures);
  const auto dual = small_polynomial(options.dual_kernel, 1 + layout.instrument, kMostFeatures);
  // Without penalties the solve needs pivots, which would differ from lane to lane.
  if (!primal || !dual || settings.eta1 == 0 || settings.eta2 == 0) return {};
  Polynomial parts;
  for (const Monomial& monomial : *primal) {
    const auto& columns = monomial.columns;
    parts.push_back(
        {{columns.begin(), std::lower_bound(columns.begin(), columns.end(), layout.context)}});
  }
  Polynomial distinct = collected(parts);
  for (Monomial& monomial : distinct) monomial.weight = 1;
  PublishedModel model{settings,
                       options.schedule,
                       {*primal, layout.inputs()},
                       {*dual, 1 + layout.instrument},
                       {distinct, layout.context},
                       {}};
  for (const Monomial& part : parts)
    model.context_part.push_back(std::lower_bound(distinct.begin(), distinct.end(), part) -
                                 distinct.begin());
  return model;
}

template <typename... Kinds>
bool is_one_of(const Policy& policy) {
  return (... || (dynamic_cast<const Kinds*>(&policy) != nullptr));
}

// Returns false if the policy has no model for lanes.
inline bool find_model(const Policy& policy, Recipe& recipe) {
  const auto take = [&](auto model) {
    if (model) recipe.model = std::move(*model);
    return model && recipe.arms <= kMostArmsWithFeatures;
  };
  if (const auto* ucb = dynamic_cast<const KernelUCB*>(&policy))
    return take(ridge_model(ucb->options(), recipe.layout));
  if (const auto* thompson = dynamic_cast<const KernelTS*>(&policy))
    return take(ridge_model(thompson->options(), recipe.layout));
  if (const auto* divels = dynamic_cast<const DIVELS*>(&policy))
    return take(published_model(divels->options(), recipe.layout));
  if (is_one_of<Uniform>(policy)) return true;
  recipe.model = CountModel();
  return recipe.fixed_arms;
}

IVBANDIT_INLINE std::shared_ptr<const Recipe> recipe_for(const World& world, const Policy& policy,
                                                         Index delay) {
  if (!world.steady() || delay > 0 || policy.options().min_probability > 0 ||
      Backstage::has_learnt(policy) ||
      !is_one_of<Uniform, UCB1, BetaThompson, EpsilonGreedy, KernelUCB, KernelTS, DIVELS>(policy))
    return nullptr;
  Scenes scenes;
  world.instance(0)->draw(2, scenes);  // One round would not show whether the arms change.
  const Rounds rounds = scenes.rounds();
  if (rounds.arms > kMostArms) return nullptr;
  // Powers of a column such as a timestamp leave no digits unless they are centred.
  constexpr double kLargestInput = 1e3;
  if (scenes.contexts.size() > 0 && scenes.contexts.cwiseAbs().maxCoeff() > kLargestInput)
    return nullptr;
  Recipe recipe{policy.fresh(0),        Layout::of(rounds),          rounds.arms,
                rounds.share_actions(), Backstage::explorer(policy), {}};
  try {
    recipe.judge->check(rounds.segment(0, 1));
  } catch (const std::invalid_argument&) {
    return nullptr;  // Each run reports it as it starts.
  }
  return find_model(policy, recipe) ? std::make_shared<const Recipe>(std::move(recipe)) : nullptr;
}

}  // namespace ivbandit::detail::lanes
