#pragma once

#include <utility>

#include "ivbandit/policies/iv_bandit.hpp"
#include "ivbandit/policies/kernel_igw.hpp"

namespace ivbandit {

IVBANDIT_INLINE KernelIGW::KernelIGW(KernelIGWOptions options) : PolicyOf(std::move(options)) {}

IVBANDIT_INLINE detail::Recipe KernelIGW::recipe(const KernelIGWOptions& options) {
  detail::ConfoundingSettings evidence;
  evidence.uses_instruments = false;
  return {detail::refitting({options.kernel, options.rank, options.half_life, evidence}),
          {detail::InverseGapWeighting()},
          detail::refit_schedule(options.half_life)};
}

}  // namespace ivbandit
