// The rival that shows what instruments buy: kernel ridge under plain inverse gap weighting.
#pragma once

#include <optional>
#include <utility>

#include "ivbandit/policies/iv_bandit.hpp"

namespace ivbandit {

// As in IVBanditOptions.
struct KernelIGWOptions : PolicyOptions {
  std::optional<Kernel> kernel;
  double half_life = kInfinity;
  Index rank = 512;
};

// It tunes itself as IVBandit does, and ignores instruments.
class KernelIGW final : public detail::PolicyOf<KernelIGW, KernelIGWOptions> {
 public:
  explicit KernelIGW(KernelIGWOptions options = {}) : PolicyOf(std::move(options)) {}

 private:
  friend PolicyOf;

  static detail::Recipe recipe(const KernelIGWOptions& options) {
    detail::ConfoundingSettings evidence;
    evidence.uses_instruments = false;
    return {detail::Learner(detail::checked_for_refits(
                {options.kernel, options.rank, options.half_life, evidence})),
            detail::InverseGapWeighting(), detail::refit_schedule(options.half_life)};
  }
};

}  // namespace ivbandit
