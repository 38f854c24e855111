// One round as the arm model sees it: its features, and the score and variance of each arm.
#pragma once

#include <vector>

#include "ivbandit/model/keyed_posterior.hpp"

namespace ivbandit::detail {

// It holds working memory only.
//
// An arm's own part is known given theta. As theta moves on, the arm's score follows by the share
// of its own prior variance that is left: wholly for an arm that was never played, and not at all
// for one that is known well. That is exact without a context, and without own parts.
class TensorReading {
 public:
  struct Arm {
    const OwnPart* part = nullptr;
    double fitted_score = 0;  // Given theta as it was fitted.
    double score = 0;
    double own_variance = 0;    // Of phi . v_a,
    double level_variance = 0;  // and of its own effects of the levels.
    double following = 1;       // The share by which it follows theta.
    bool measured = true;       // Until then own_variance is the prior's, which is no less.
  };

  // The posterior must not be empty, and must outlive the use of what is read.
  void read(const ArmPosterior& posterior, const PlayedRound& round);

  const Arm& operator[](Index a) const { return arms_[a]; }
  Eigen::Map<Vector> phi() { return phi_.vector(posterior_->features->size()); }
  Eigen::Map<Vector> psi(Index a);

  // Most of a round's time goes here. The loadings of the last arm measured stay in loadings_.
  void measure(Index a);

  // The variance of an arm's own part, with its noise as it now seems. It is only an upper bound
  // until the arm is measured.
  double own_variance(Index a) const;

  // Readies shared_covariance.
  void reduce_covariance();

  // (K, J): a root of the arms' covariance through theta. It follows reduce_covariance, once.
  Scratch::Block shared_root();

  // Of two arms' scores, through theta. What numbered arms have in common cannot change their
  // order, and is left out.
  double shared_covariance(Index a, Index b);

  // All of the variance of an arm's score, with what the features leave out counted as unknown.
  double whole_variance(Index a);

  // Learns from the reward of the one arm that was read, by a Kalman step for each part. Under a
  // link the step is taken at the mode of that arm's score.
  void update(ArmPosterior& posterior, double reward);

 private:
  // (J, 2): given phi, the fitted theta's coefficients of psi, and how far they have moved since.
  Scratch::Block reduce_means();

  // The reward as an observation of the score, and its weight. `variance` is over the noise.
  static std::pair<double, double> working_response(const ArmPosterior& posterior, double score,
                                                    double variance, double reward);
  void update_levels(LevelEffects& effects, double surprise, double per_total) const;

  double sum_over_levels(const Vector& values) const {
    double sum = 0;
    for (const Index l : levels_) sum += values[l];
    return sum;
  }

  // The part's loadings of phi.
  Eigen::Map<Eigen::VectorXf> load(const OwnPart& part);

  // A reward mostly comes straight after its decision, which another reading made.
  void write_phi(Span<double> shown);
  void read_context(const PlayedRound& round);

  // An arm that stands where it stood in the last round keeps its features.
  void read_actions(const PlayedRound& round);

  const ArmPosterior* posterior_ = nullptr;
  TensorFeaturesPtr features_;  // Those that psi_ is of.
  std::vector<ArmKey> keys_;
  std::vector<Arm> arms_;
  std::vector<Index> levels_;  // Those that the round sets.
  AdaptiveFeatures::LeftOut left_out_;
  std::vector<AdaptiveFeatures::LeftOut> actions_left_out_;
  Tape shown_;
  Scratch phi_, psi_, reduced_, pushed_, root_, lifted_, gain_, scratch_;
  ScratchOf<float> narrow_phi_, loadings_, direction_, root_work_;
};

}  // namespace ivbandit::detail
