// Fits the arm model, at a cost that is linear in the number of arms.
//
// Let arm a's rows have the sums G_a and b_a, over its noise, and w_a the prior precision Lambda.
// With  A_a = (G_a + Lambda)^-1,  its own part can be integrated out:
//
//   v_a | theta  ~  N(A_a (b_a + Lambda M_a theta), A_a)
//   the precision of theta  =  its prior's  +  sum_a M_a' (Lambda - Lambda A_a Lambda) M_a
//
// That alternates with the effects of the levels, with Newton steps under a link, and with MacKay's
// steps for the prior variances and the noise.
#pragma once

#include <optional>
#include <vector>

#include "ivbandit/evidence/rows/level_fit.hpp"
#include "ivbandit/evidence/rows/row_design.hpp"
#include "ivbandit/model/tensor_tuning.hpp"

namespace ivbandit::detail {

// What one fit hands to the next, beside its posterior.
struct ArmVariances {
  Vector multiples = Vector::Ones(TensorBlocks::kCount);  // Of each group's usual prior variance.
  double noise = 1;
  double usual_noise = kTensorTuning.noise;  // A log tells it better.
};

class ArmFit {
 public:
  // `posterior` has its features, units and own parts, and the levels' effects and each arm's noise
  // to start from. `older` holds the rows that are no longer kept, and `logged` what a log says.
  // All must outlive the steps that this plans.
  ArmFit(ArmPosterior& posterior, ArmVariances& variances, const RowDesign& design,
         const RowSums& older, const RowSums& logged, const Catalogue& catalogue, Steps& steps);

  // scores: where Newton's steps start. The variances take this many steps.
  void plan(Vector scores, Index variance_steps);

  static Index cost_of_part(const TensorFeatures& features) {
    const Index D = features.size();
    const Index P = features.pairs();
    return D * D * D + Steps::kTouch * (3 * D * D + P * P);
  }

 private:
  void plan_pass();
  void each_own_part(Index cost, void (ArmFit::*work)(ArmKey, OwnPart&, Index));

  // Returns whether the fit is done.
  bool end_pass();

  double prior(Index group) const { return usual_[group] * variances_.multiples[group]; }
  Index own_group(Index i) const { return TensorBlocks::own(features_.context.group_of(i)); }

  Vector pair_variances() const;

  // Sets the priors, and all that is known of theta but for the arms with parts of their own.
  void start_solve();
  void integrate_out(ArmKey key, OwnPart& part, Index a);

  // It starts the tallies of what the fit says of each group.
  void solve_shared();

  // Adds theta's share to the arm's mean, and the arm to the tallies.
  void complete(ArmKey /*key*/, OwnPart& part, Index a);

  // The kernel beyond its landmarks is like its finest band, and a line beyond its bounds may bend.
  void price_what_is_left_out();

  // A log in other units must not pass for noise that live rewards plainly lack.
  double usual_noise(const PartSums& live) const;

  // `explained` is what the levels have taken from the squared residuals since the sums were made.
  void measure_noise(double explained);

  // A group's variance is its mean squared coefficient, pooled with the usual one. Parts that
  // follow the context are pooled by their logarithms, so that an idle one soon fades. The spread
  // of the arms' levels is pooled as it is, since too small a guess would rule out arms untried.
  void update_variances();

  ArmPosterior& posterior_;
  const TensorFeatures& features_;
  ArmVariances& variances_;
  const RowDesign& design_;
  const RowSums& older_;
  const PartSums* logged_;
  Steps& steps_;
  Vector usual_;
  std::vector<std::vector<Index>> pairs_of_;  // For each feature of the context.
  Matrix psi_;         // A column for each arm with its own part, in the order of their keys.
  Matrix determined_;  // Likewise: the share of each of its coefficients that its rows determine.
  GroupTallies tallies_;
  double measured_noise_ = 1;

  Index pass_ = 0;
  bool settled_ = false;  // Whether the scores are near enough to those of the working rows.
  Index variance_steps_ = 0;
  Vector scores_;
  std::optional<WorkingRows> working_;
  RowSums sums_;
  Vector lambda_;
  Matrix precision_;  // Of theta, on and below the diagonal,
  Vector theta_;      // and that times theta until it is solved for.
};

}  // namespace ivbandit::detail
