// Kept rows and sums over tensor features, as the solver's evidence. Each pass also fits the
// effects of the levels, and measures the noise.
#pragma once

#include <optional>

#include "ivbandit/evidence/rows/row_design.hpp"
#include "ivbandit/model/expansion.hpp"
#include "ivbandit/model/switches.hpp"
#include "ivbandit/model/tensor_tuning.hpp"

namespace ivbandit::detail {

// What one fit hands to the next, beside its posterior.
struct RowVariances : Switches {
  bool is_clear = false;  // As Switches::set says, until the fit has been handed over.
  double noise = 1;
  double usual_noise = kTensorTuning.noise;  // A log tells it better.
};

class RowExpansion final : public Expansion {
 public:
  // `posterior` has its features, units and own parts, and the levels' effects and each arm's noise
  // to start from. `older` holds the rows that are no longer kept, and `logged` what a log says.
  // All must outlive this. Newton's steps start at `scores`.
  RowExpansion(Posterior& posterior, RowVariances& variances, const RowDesign& design,
               const RowSums& older, const RowSums& logged, Vector scores);

  // Its blocks are in the order of TensorBlocks. The rows of arms without a part of their own are
  // its first source.
  Model model(const Catalogue& catalogue) const;

  // Has the first step of the variances set the switches too.
  void weigh_blocks(const Steps& steps) { weighing_ = &steps; }

  // Each score's move is limited by itself, so one wild score does not hold up the others.
  Limits limits() const override {
    return {1, kTensorTuning.most_passes, kTensorTuning.longest_move};
  }
  void plan(Model& model, bool has_moved, Steps& steps) override;
  Move measure(const Model& model, ModelFit& fit) override;
  void follow_variances(Model& model, const ModelFit& fit) override;
  void advance(double share) override;

 private:
  // A block that is off keeps so little variance that its coefficients are 0 to rounding.
  Variance variance_of(Index block, double usual) const;
  void set_switches(Model& model);
  void write_sources(Model& model, bool has_moved);

  // Those of own parts and levels, and of what the features leave out. The kernel beyond its
  // landmarks is like its finest band, and a line beyond its bounds may bend.
  void write_priors(const Model& model);

  // A log in other units must not pass for noise that live rewards plainly lack.
  double usual_noise(const PartSums& live) const;

  // `explained` is what the levels have taken from the squared residuals since the sums were made.
  void measure_noise(const ModelFit& fit, double explained);

  Posterior& posterior_;
  const TensorFeatures& features_;
  RowVariances& variances_;
  const RowDesign& design_;
  const RowSums& older_;
  const PartSums* logged_;
  Vector scores_, move_;
  WorkingRows working_;
  RowSums sums_;
  double measured_noise_ = 1;
  const Steps* weighing_ = nullptr;
};

}  // namespace ivbandit::detail
