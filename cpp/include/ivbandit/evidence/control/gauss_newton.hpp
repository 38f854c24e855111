// A control function's rows around a state, as a source over theta. The nuisance coefficients, the
// first stage's error and the levels are integrated out of it.
#pragma once

#include "ivbandit/evidence/control/control_function.hpp"
#include "ivbandit/evidence/control/control_tuning.hpp"

namespace ivbandit::detail {

// It writes the model's last source.
class ControlFunction::GaussNewton final : public Expansion {
 public:
  // Where the last fit leads.
  struct Step {
    Vector all, effects;
    Matrix information;
    double noise = 1;
    double misfit = 0;
  };

  // `variances` is as in ControlFunction::fit. It and the function must outlive this.
  GaussNewton(const ControlFunction& function, State start, const Vector& variances)
      : function_(function), given_variances_(variances), state_(std::move(start)) {}

  const State& state() const { return state_; }
  const Step& step() const { return step_; }
  const Vector& variances() const { return at_.variances; }

  Limits limits() const override {
    return {kControlTuning.least_passes, kControlTuning.most_passes, kControlTuning.longest_move};
  }
  void plan(Model& model, bool has_moved, Steps& steps) override;
  Move measure(const Model& model, ModelFit& fit) override;
  void advance(double share) override;

 private:
  void expand();

  // `left` holds the weighted residuals at the fit.
  void measure_noise_and_misfit(const Model& model, const ModelFit& fit, const Vector& left);

  const ControlFunction& function_;
  const Vector& given_variances_;
  State state_;
  Linearised
      at_;  // Its Jacobian is weighted, ends with the targets, and has lost what the levels absorb.
  Vector roots_;  // Of the rows' precisions.
  Matrix absorbed_;
  Matrix follows_;  // How the nuisance follows [theta, the target].
  Step step_;
};

}  // namespace ivbandit::detail
