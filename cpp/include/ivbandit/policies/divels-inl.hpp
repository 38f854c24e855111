#pragma once

#include <utility>

#include "ivbandit/policies/divels.hpp"

namespace ivbandit {

IVBANDIT_INLINE detail::PublishedSettings DIVELSOptions::settings() const {
  // The paper leaves these open. A stationary kernel's eigenvalues sum to 1, so a penalty near 1
  // would drown all but the first. They were chosen on the worlds Crossing and Cubic.
  constexpr detail::Lambdas kAtInfiniteRank{0.001, 0.01};
  const detail::Lambdas usual =
      kernel.finite_rank() && dual_kernel.finite_rank() ? detail::Lambdas{1, 1} : kAtInfiniteRank;
  return {kernel, dual_kernel, eta, eta1.value_or(usual.dual), eta2.value_or(usual.primal),
          delta,  smoothness};
}

namespace detail {

// So that options(), and a saved file, show the penalties in use.
inline DIVELSOptions with_penalties(DIVELSOptions options) {
  const PublishedSettings settings = options.settings();
  options.eta1 = settings.eta1;
  options.eta2 = settings.eta2;
  return options;
}

}  // namespace detail

IVBANDIT_INLINE DIVELS::DIVELS(DIVELSOptions options)
    : PolicyOf(detail::with_penalties(std::move(options))) {}

IVBANDIT_INLINE detail::Recipe DIVELS::recipe(const DIVELSOptions& options) {
  detail::InverseGapWeighting explorer;
  explorer.relative_to_values = false;
  return {detail::PublishedLearner(options.settings()), {explorer}, options.schedule};
}

}  // namespace ivbandit
