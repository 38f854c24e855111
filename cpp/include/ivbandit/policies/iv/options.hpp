// The options of IVBandit.
#pragma once

#include <optional>
#include <vector>

#include "ivbandit/kernels/kernel.hpp"
#include "ivbandit/policies/iv/columns.hpp"
#include "ivbandit/policies/options.hpp"

namespace ivbandit {

struct IVBanditOptions : PolicyOptions {
  std::optional<Kernel> kernel;       // Reads [context, action]. Empty: chosen from the data.
  std::optional<Kernel> dual_kernel;  // Reads [instrument, exogenous context]. Likewise.
  Confounding confounding = Confounding::kContext;
  // Context columns that the hidden variable does not touch. By default none where a confounded
  // context has an instrument, and otherwise all.
  std::optional<std::vector<Index>> exogenous;
  double half_life = kInfinity;  // Rewards after which an old one counts half.
  Index rank = 512;              // The most landmarks for a kernel of infinite rank.

  void serialize(detail::Archive& archive) {
    PolicyOptions::serialize(archive);
    archive(kernel, dual_kernel, exogenous, half_life, rank);
    archive.choice(confounding, Confounding::kArm);
  }
};

}  // namespace ivbandit
