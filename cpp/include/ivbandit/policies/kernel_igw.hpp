// The rival that shows what instruments buy: kernel ridge under plain inverse gap weighting.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "ivbandit/policies/iv/iv_policy.hpp"

namespace ivbandit {

// As in IVBanditOptions.
struct KernelIGWOptions : PolicyOptions {
  std::optional<Kernel> kernel;
  double half_life = kInfinity;
  Index rank = 512;

  void serialize(detail::Archive& archive) {
    PolicyOptions::serialize(archive);
    archive(kernel, half_life, rank);
  }
};

// It tunes itself as IVBandit does, and ignores instruments.
class KernelIGW final : public detail::IVPolicy {
 public:
  explicit KernelIGW(KernelIGWOptions options = {})
      : IVPolicy({options,
                  options.kernel,
                  {},
                  Confounding::kContext,
                  {},
                  options.half_life,
                  options.rank},
                 Trust::kEverything),
        options_(std::move(options)) {}

  std::unique_ptr<Policy> fresh(std::uint64_t seed) const override {
    return reseeded<KernelIGW>(options_, seed);
  }

  const KernelIGWOptions& options() const override { return options_; }

 private:
  KernelIGWOptions options_;
};

}  // namespace ivbandit
