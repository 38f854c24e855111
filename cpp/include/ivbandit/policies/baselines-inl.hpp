#pragma once

#include <utility>

#include "ivbandit/policies/baselines.hpp"

namespace ivbandit {

IVBANDIT_INLINE Uniform::Uniform(PolicyOptions options) : PolicyOf(std::move(options)) {}

IVBANDIT_INLINE detail::Recipe Uniform::recipe(const PolicyOptions& /*options*/) { return {}; }

IVBANDIT_INLINE UCB1::UCB1(UCB1Options options) : PolicyOf(std::move(options)) {}

IVBANDIT_INLINE detail::Recipe UCB1::recipe(const UCB1Options& options) {
  detail::require_non_negative(options.scale, "scale");
  return {detail::CountLearner(),
          detail::Explorers::by_records(detail::Optimism{std::sqrt(2.0) * options.scale})};
}

IVBANDIT_INLINE BetaThompson::BetaThompson(PolicyOptions options) : PolicyOf(std::move(options)) {}

IVBANDIT_INLINE detail::Recipe BetaThompson::recipe(const PolicyOptions& options) {
  return {detail::CountLearner(detail::CountLearner::trial_seed_of(options.seed)),
          detail::Explorers::by_records(detail::Thompson::seeded(1, options.seed))};
}

IVBANDIT_INLINE EpsilonGreedy::EpsilonGreedy(EpsilonGreedyOptions options)
    : PolicyOf(std::move(options)) {}

IVBANDIT_INLINE detail::Recipe EpsilonGreedy::recipe(const EpsilonGreedyOptions& options) {
  detail::require_between(options.epsilon, 0.0, 1.0, "epsilon");
  return {detail::CountLearner(),
          detail::Explorers::by_records(detail::Optimism{0, options.epsilon})};
}

IVBANDIT_INLINE OFULIV::OFULIV(OFULIVOptions options) : PolicyOf(std::move(options)) {}

IVBANDIT_INLINE detail::Recipe OFULIV::recipe(const OFULIVOptions& options) {
  return {detail::TwoStageLearner({options.noise, options.ridge, options.delta}),
          {detail::Optimism{}}};
}

}  // namespace ivbandit
