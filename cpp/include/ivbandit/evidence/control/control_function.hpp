// What confounded rows say about the structural score  s = F theta + the effects of the levels.
//
// With v the treatments' residuals, the hidden variable is taken to act through v (Blundell and
// Powell). A row has the mean
//
//   mean(eta(s) + h(v) . gamma + (v times its spread and the context) . kappa)  +  h(v) . alpha
//
// where eta(s) is such that the mean over all rows' v is mean(s). The last term is for a hidden
// variable that adds to the reward although the link is a logarithm. Gauss-Newton steps find the
// mode, and integrate out the first stage's own error and the levels.
#pragma once

#include "ivbandit/evidence/control/treatment_residuals.hpp"
#include "ivbandit/model/link_rule.hpp"
#include "ivbandit/model/solver.hpp"

namespace ivbandit::detail {

// These are the first rows of the first stage, which may have more that earned nothing.
struct ControlledRows {
  Matrix F;  // Its first column is the constant.
  Vector y, weights;
  Matrix partners;  // Standardised columns of the context, along which the bias may vary.
  // Where a row stands for several rewards, their squares around its y. Empty for none.
  Vector within = {};

  double squares(Index i, double residual) const {
    return weights[i] * residual * residual + (within.size() > 0 ? within[i] : 0);
  }
};

struct ControlledFit {
  Response response;
  Vector theta;
  Matrix information;      // Over [theta, the target], and divided by the noise.
  Vector effects;          // Of the levels,
  Vector precisions;       // and how well the rows determine those.
  double plain_noise = 1;  // That of a reward whose v is not known.
  Vector variances;        // Of each row, in the rewards' own unit.
  double misfit = 0;       // Minus twice the log evidence, given those variances.
};

class ControlFunction {
 public:
  // The arguments must outlive this.
  ControlFunction(const ControlledRows& rows, const FirstStageRows& first_stage,
                  const Execution& execution);

  // `prior` has the blocks of theta, and whatever else is known of it. `variances`, unless it is
  // empty, takes the place of the response's own.
  ControlledFit fit(const Response& response, Model prior, const Vector& variances = {}) const;

  // By how much, in deviance, the logarithm explains the rows better than the identity does. Both
  // get the same variances, so that only the shape of the mean counts.
  //
  // A logarithm also lets the effect of v grow with the mean, and so it mimics a hidden variable
  // whose tie to v changes with the instruments. That would bias f. Moments allow for such a
  // change. So if they are the rival, and the identity with that change does clearly better still,
  // the logarithm's lead is measured against that.
  enum class Rival : std::uint8_t { kControlFunction, kMoments };
  double lead_of_logarithm(const Model& prior, Rival rival) const;

 private:
  static constexpr Index kCurves = 7;

  struct State {
    Response response;
    Vector all;  // [gamma, kappa, alpha, the first stage's error, theta]
    Vector effects;
    double noise = 1;
  };

  // The mean near a state. Slopes and residuals are in the rewards' own unit.
  struct Linearised {
    Matrix jacobian;  // With a last column to spare.
    Vector scores, residuals, variances, precisions;
    Vector slopes;      // In the structural score.
    double hidden = 0;  // The variance that v explains, as a multiple of the noise.
  };

  // The rows around a state, as the solver's evidence.
  class GaussNewton;

  // For each residual a line, a parabola with straight arms and five bumps, in units of their prior
  // deviations.
  static Matrix curves_of(const Matrix& V);
  void add_products(const Matrix& along);

  Index added(const Response& response) const {
    return response.link() == Link::kLog ? H_.cols() : 0;
  }
  Index nuisance(const Response& response) const {
    return H_.cols() + products_.cols() + added(response) + Q_.cols();
  }

  State start(const Response& response, Model& prior) const;
  Linearised linearise(const State& state, const Vector& variances) const;

  // Returns whether the power has changed.
  bool adopt_power(const Linearised& at, State& state) const;

  ControlledFit finish(const GaussNewton& last) const;

  const ControlledRows& rows_;
  const FirstStageRows& first_stage_;
  const Execution& execution_;
  Index n_;
  Matrix H_;       // For all rows of the first stage.
  Matrix slopes_;  // Of H in v.
  Matrix V_, explained_, products_, Q_;
};

}  // namespace ivbandit::detail
