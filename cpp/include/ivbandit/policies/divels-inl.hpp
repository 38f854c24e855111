#pragma once

#include <utility>

#include "ivbandit/policies/divels.hpp"

namespace ivbandit {

IVBANDIT_INLINE DIVELS::DIVELS(DIVELSOptions options) : PolicyOf(std::move(options)) {}

IVBANDIT_INLINE detail::Recipe DIVELS::recipe(const DIVELSOptions& options) {
  detail::InverseGapWeighting explorer;
  explorer.relative_to_values = false;
  return {detail::PublishedLearner({options.kernel, options.dual_kernel, options.eta, options.eta1,
                                    options.eta2, options.delta, options.smoothness}),
          {explorer},
          options.schedule};
}

}  // namespace ivbandit
