#pragma once

#include <utility>

#include "ivbandit/policies/kernel_ridge.hpp"

namespace ivbandit {
namespace detail {

inline LearnerSettings ridge_regression(const KernelUCBOptions& options) {
  require_non_negative(options.width, "width");
  const bool given = options.kernel.has_value();
  return {options.kernel, options.rank, options.half_life,
          LikelihoodSettings{Family(FamilyKind::kGaussian), 0, !given,
                             ridge_prior(options.ridge, given ? 0 : kUsualIntercept)}};
}

}  // namespace detail

IVBANDIT_INLINE KernelUCB::KernelUCB(KernelUCBOptions options) : PolicyOf(std::move(options)) {}

IVBANDIT_INLINE detail::Recipe KernelUCB::recipe(const KernelUCBOptions& options) {
  return {updating(detail::ridge_regression(options)), {detail::Optimism{options.width}}};
}

IVBANDIT_INLINE KernelTS::KernelTS(KernelTSOptions options) : PolicyOf(std::move(options)) {}

IVBANDIT_INLINE detail::Recipe KernelTS::recipe(const KernelTSOptions& options) {
  return {updating(detail::ridge_regression(options)),
          {detail::Thompson::seeded(options.width, options.seed)}};
}

}  // namespace ivbandit
