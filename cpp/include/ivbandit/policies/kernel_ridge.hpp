// The classical policies over kernel ridge regression. They trust their data, confounded or not.
#pragma once

#include <optional>

#include "ivbandit/policies/online_policy.hpp"
#include "ivbandit/policies/policy_of.hpp"

namespace ivbandit {

struct KernelUCBOptions : PolicyOptions {
  // Used as given, on the raw rewards. Empty: one is chosen from the data, and rewards are
  // standardised.
  std::optional<Kernel> kernel;
  double width = 3;
  double ridge = 1;
  Index rank = 512;              // The most landmarks for a kernel of infinite rank.
  double half_life = kInfinity;  // Rewards after which an old one counts half.
};

// The same, but that the width is 1 by default.
struct KernelTSOptions : KernelUCBOptions {
  KernelTSOptions() { width = 1; }
};

// Plays the highest  prediction + width sqrt(phi' (Phi' Phi + ridge I)^-1 phi).
// With a kernel of finite rank this is LinUCB.
class KernelUCB final : public detail::PolicyOf<KernelUCB, KernelUCBOptions, detail::OnlinePolicy> {
 public:
  explicit KernelUCB(KernelUCBOptions options = {});

 private:
  friend PolicyOf;

  static detail::Recipe recipe(const KernelUCBOptions& options);
};

// Thompson sampling on the same model, with the posterior's deviations multiplied by `width`.
class KernelTS final : public detail::PolicyOf<KernelTS, KernelTSOptions, detail::OnlinePolicy> {
 public:
  explicit KernelTS(KernelTSOptions options = {});

 private:
  friend PolicyOf;

  static detail::Recipe recipe(const KernelTSOptions& options);
};

}  // namespace ivbandit
