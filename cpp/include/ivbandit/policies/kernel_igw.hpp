// The rival that shows what instruments buy: kernel ridge under plain inverse gap weighting.
#pragma once

#include <optional>

#include "ivbandit/policies/policy_of.hpp"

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
  explicit KernelIGW(KernelIGWOptions options = {});

 private:
  friend PolicyOf;

  static detail::Recipe recipe(const KernelIGWOptions& options);
};

}  // namespace ivbandit
