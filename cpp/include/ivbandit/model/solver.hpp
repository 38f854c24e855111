// Every fit of a model is solved here: the posterior of its coefficients, Newton's steps towards
// the mode, the variances that maximise the marginal likelihood, and the trust in a log.
//
// The cost is linear in the number of keys. Let key a's rows have the sums G_a and b_a, over its
// noise, and let its coefficients v_a = M_a theta + w_a give w_a the prior precision Lambda. With
// A_a = (G_a + Lambda)^-1,  they can be integrated out:
//
//   v_a | theta  ~  N(A_a (b_a + Lambda M_a theta), A_a)
//   the precision of theta  =  its prior's  +  sum_a M_a' (Lambda - Lambda A_a Lambda) M_a
#pragma once

#include <optional>
#include <vector>

#include "ivbandit/model/expansion.hpp"

namespace ivbandit::detail {

// A pass expands the evidence, if that needs it, and solves.
struct Effort {
  Index variance_steps = 0;  // So many of the first passes end with a step of the variances.
  Index steps_a_pass =
      0;  // Further steps within each pass, for expansions that cost more than solves.
  std::optional<Index> weighing_pass = {};  // The one that weighs a log anew, if any does.
};

class ModelSolver {
 public:
  // Plans the fit. `expansion` may be null. All that it is given must outlive the steps.
  ModelSolver(Model& model, Expansion* expansion, const Effort& effort, Steps& steps);
  ModelSolver(const ModelSolver&) = delete;
  ModelSolver& operator=(const ModelSolver&) = delete;

  // Once the steps have been taken.
  ModelFit& fit() { return fit_; }

  // In multiply-adds, for a key with D coefficients and a theta with P.
  static Index cost_of_key(Index D, Index P) {
    return D * D * D + Steps::kTouch * (3 * D * D + P * P);
  }

 private:
  void plan_pass();
  void plan_solve();

  MatrixOut precision() { return information_.topLeftCorner(prior_.size(), prior_.size()); }

  // Sets the priors, and all that is known of theta but for the keys.
  void start_solve();
  void integrate_out(Index key);
  void solve_shared();

  // The covariance of theta, which starts the tallies of what the fit says of each block.
  void invert();

  // Adds theta's share to the key's mean, and the key to the tallies.
  void complete(Index key);

  // Returns whether the fit is done.
  bool end_pass();

  // The share of the move that is safe to take. It is 0 if rounding allows no better point.
  double safe_share(const Move& move);

  Model& model_;
  Expansion* expansion_;
  Expansion::Limits limits_;
  Effort effort_;
  Steps& steps_;
  ModelFit fit_;

  Vector prior_, lambda_;  // The prior precisions of theta and of w_a.
  Matrix information_;     // Its corner is the precision of theta, on and below the diagonal,
  Matrix factor_;          // and this is the Cholesky factor of that.
  std::vector<std::vector<Index>>
      pairs_of_;  // For each coefficient of a key, those of theta that reach it.

  Index pass_ = 0;
  bool settled_ = false;
  double longest_move_;
  double damping_ = 1;
  double last_length_ = kInfinity;
};

// The whole fit, at once.
ModelFit solve(Model& model, const Effort& effort = {}, const Execution& execution = {},
               Expansion* expansion = nullptr);

}  // namespace ivbandit::detail
