// Keeps a posterior current between refits, one reward at a time.
#pragma once

#include <utility>

#include "ivbandit/evidence/kernel_choice.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

// The updates are exact for Gaussian rewards. For others they drift from the mode, and this says
// when a refit is due. A certified posterior is `frozen`: it changes at refits only.
class RankOneUpdates {
 public:
  RankOneUpdates(bool frozen, double half_life) : frozen_(frozen), half_life_(half_life) {}

  // [constant, features] of a played point, valid until the next call. The point first becomes a
  // landmark of the posterior if it should.
  Span<double> cover(Posterior& posterior, const KernelChoice& choice, Span<double> x);

  // A Newton step along the one direction that a reward at the features g informs. Returns
  // the score there and its variance, as they were before.
  std::pair<double, double> observe(Posterior& posterior, Span<double> g, double reward);
  bool refit_due(Index rewards, Index points) const;

  void record_fit(Index rewards, bool converged) {
    fitted_at_ = rewards;
    drift_ = 1;
    exact_ = exact_ && converged;
  }

  void set_half_life(double half_life) { half_life_ = half_life; }

  // New features leave out this share of the kernel, at the points played so far.
  void record_features(Index rewards, double left_out) {
    chosen_at_ = rewards;
    usual_left_out_ = left_out;
    uncovered_ = 0;
  }
  // Whether they have since left out far more, and choosing anew can be afforded.
  bool is_outgrown(Index rewards, Index points) const {
    return uncovered_ > kTuning.uncovered_points &&
           static_cast<double>(rewards - chosen_at_) >=
               kTuning.least_new_share * static_cast<double>(points);
  }

  // False once a played point has been left out of the features, or a refit has not converged.
  bool exact() const { return exact_; }

 private:
  friend struct Stored<RankOneUpdates>;

  static Eigen::Map<const Matrix> as_row(Span<double> x);

  // A bandit soon plays the same few points again and again, so their features are kept.
  class Memo {
   public:
    // [constant, features], and the residual.
    std::pair<Span<double>, double> at(const Posterior& posterior, Span<double> x);

   private:
    FeaturesPtr features_;
    RowStore points_;
    Scratch values_;
  };

  bool frozen_;
  double half_life_;
  Index fitted_at_ = 0;  // The rewards that there were then.
  double drift_ = 1;     // The factor by which the determinant of the precision has grown since.
  bool exact_ = true;
  Index chosen_at_ = 0;
  double usual_left_out_ = 0;
  double uncovered_ = 0;  // A CUSUM of the share that is left out beyond what is usual.
  Transient<Memo> memo_;
  Scratch loadings_, scratch_;
};

}  // namespace ivbandit::detail
