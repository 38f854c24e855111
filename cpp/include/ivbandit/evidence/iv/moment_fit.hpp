// Solves dual IV from its sums, with whatever is left to tune.
#pragma once

#include "ivbandit/evidence/iv/design.hpp"
#include "ivbandit/evidence/iv/jackknife.hpp"
#include "ivbandit/evidence/iv/sandwich.hpp"

namespace ivbandit::detail {

// What some data say about f, whatever the prior: a Gaussian likelihood in raw units.
struct Information {
  Matrix normal;  // Over centred [phi, y], and already divided by the noise.
  Vector mean;    // Of [phi, y].
  double level_precision = 0;
  double rows = 0;
  double variance = 0;  // Of y.
};

// `kept` holds all the rows behind the sums, or a fair share of them. The three must outlive this.
class MomentFit {
 public:
  MomentFit(const FeatureSolver& sums, const Sample& kept, const IVSettings& settings,
            const Design& design, const Execution& execution);
  KernelFunction function() const;
  double lambda_dual() const { return lambda_dual_; }
  double lambda_primal() const { return lambda_primal_; }
  const Information& information() const { return information_; }

  ErrorModel error_model() const { return sandwich(view_, beta_, level_, sensitivity_); }

 private:
  void jackknife();

  // gain: (1 + D, 1 + corrected moments) takes the level's moment and the rest to [level, beta].
  void set_gain(const Matrix& gain);
  void solve_with_ridge(double lambda);
  void solve_with_evidence(const Design& design, bool use_leftovers);

  // The model's information with its first `nuisance` coefficients integrated out.
  static Matrix marginal_information(const Model& model, Index nuisance);

  const FeatureSolver& sums_;
  const Execution& execution_;
  Index D_;
  double n_;
  double lambda_dual_;
  FirstStageView view_;
  Jackknife corrected_;

  Vector beta_;
  double level_ = 0;  // f at the mean of phi.
  double lambda_primal_ = 0;
  Information information_;
  Sensitivity sensitivity_;
};

}  // namespace ivbandit::detail
