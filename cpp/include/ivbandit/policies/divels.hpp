// DIV-ELS exactly as Gong and Zhang publish it (Algorithms 1 and 3), bias included.
#pragma once

#include <optional>

#include "ivbandit/policies/policy_of.hpp"

namespace ivbandit {

struct DIVELSOptions : PolicyOptions {
  Kernel kernel;       // Reads [context, action].
  Kernel dual_kernel;  // Reads [reward, instrument].
  double eta = 50;
  // Empty: 1 and 1 at finite rank, and 0.001 and 0.01 at infinite rank.
  std::optional<double> eta1;
  std::optional<double> eta2;
  double delta = 0.1;
  Schedule schedule = Schedule::doubling();
  std::optional<double> smoothness;  // nu of Algorithm 3, in place of the kernels' own.

  detail::PublishedSettings settings() const;
};

// Each epoch fits dual IV to the rows of the last, and plays by inverse gap weighting.
class DIVELS final : public detail::PolicyOf<DIVELS, DIVELSOptions> {
 public:
  explicit DIVELS(DIVELSOptions options = {});

  double gamma(Index arms) const {
    return posterior().empty() ? 1 : detail::gamma_of(arms, posterior().precision);
  }

 private:
  friend PolicyOf;

  static detail::Recipe recipe(const DIVELSOptions& options);
};

}  // namespace ivbandit
