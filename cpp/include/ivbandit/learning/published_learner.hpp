// The learner of DIV-ELS, exactly as Gong and Zhang publish it (Algorithms 1 and 3), bias included.
#pragma once

#include <optional>

#include "ivbandit/evidence/iv/feature_solver.hpp"
#include "ivbandit/learning/no_learner.hpp"

namespace ivbandit::detail {

// As in DIVELSOptions.
struct PublishedSettings {
  Kernel kernel;
  Kernel dual_kernel;
  double eta = 0;
  double eta1 = 0;
  double eta2 = 0;
  double delta = 0;
  std::optional<double> smoothness;

  // These are explained below.
  static double finite_rate(double n, double features) { return std::sqrt(features / n); }
  Lambdas lambdas(double r) const { return {eta1 * r, eta2 * r}; }
  double precision(Index epoch, double r) const {
    const auto m = static_cast<double>(epoch);
    return eta / std::log(2 * m * m / delta) / (r * r);
  }
};

// Epoch m fits dual IV, with the dual kernel on [y, z], to the n rows of epoch m - 1. Both
// algorithms follow from a rate r:
//
//   lambda_i = eta_i r,      gamma^2 = K precision,      precision = eta / (log(2 m^2 / delta) r^2)
//
//   r = sqrt(D / n)                       D exact features on the larger side  (Algorithm 1)
//   r = (log n / n)^(nu / (2 nu + d))     either kernel of infinite rank       (Algorithm 3)
class PublishedLearner : public NoLearner {
 public:
  explicit PublishedLearner(PublishedSettings settings);

  Needs needs() const {
    const double dual = settings_.dual_kernel.largest_input();
    return {{settings_.kernel.largest_input(), dual, dual}};
  }

  void check_layout(const Layout& layout, Index /*arms*/) const {
    settings_.kernel.check(layout.inputs());
    settings_.dual_kernel.check(1 + layout.instrument);
  }

  void start(const Layout& layout);

  void add(const RewardedRound& round, const Execution& /*execution*/) {
    rows_.add(round.context, round.actions[round.taken], round.reward, {&round.reward, 1},
              round.instrument(round.taken));
    if (sums_ && rows_.size() >= 4 * kBlockRows) sum_rows();
  }

  // The paper has no logs. One is treated as an epoch of its own, and forgotten like any other.
  void add_log(const Log& log, const Execution& execution);
  void refit(const Execution& execution);

 private:
  friend struct Stored<PublishedLearner>;

  void sum_rows() {
    sums_->add(rows_.view());
    rows_.clear();
  }

  void fit_rows(const Sample& rows, const Execution& execution);

  // The fit of the next epoch.
  void publish(const KernelFunction& function, double r);

  // d matters only where the features are infinitely many.
  double rate(double n, double features, double d = 0) const;

  PublishedSettings settings_;
  Index epoch_ = 1;
  SampleStore rows_;  // This epoch's rows that are not in sums_.
  std::optional<FeatureSolver> sums_;
};

}  // namespace ivbandit::detail
