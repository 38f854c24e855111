// One round in tensor features: the score and variance of each arm, and the update for a reward.
#pragma once

#include <vector>

#include "ivbandit/model/scoring/reading.hpp"

namespace ivbandit::detail {

// An arm's own part is known given theta. As theta moves on, the arm's score follows by the share
// of its own prior variance that is left: wholly for an arm that was never played, and not at all
// for one that is known well. That is exact without a context, and without own parts.
// In the unit of the rewards.
struct PredictionError {
  double error;
  double noise;  // Its variance is the sum of these two.
  double doubt;
};

class TensorReading : public Reading {
 public:
  void read(const Posterior& posterior, Rounds& rounds, Purpose purpose) override;
  void write_scores(double* out) override;
  void write_variances(double* out) override;
  bool defers_measuring() const override { return true; }

  // Most of a round's time goes here. The loadings of the last arm measured stay in loadings_.
  void measure(Index a) override;

  void write_gap_variances(const Gaps& gaps, GapVariance* out) override;
  Scratch::Block joint_root(Index round, double* own) override;

  // Learns from the reward of a round that had one arm, by a Kalman step for each part. Under a
  // link the step is taken at the mode of that arm's score.
  PredictionError update(Posterior& posterior, const PlayedRound& round, double reward);

 private:
  struct Arm {
    const OwnPart* part = nullptr;
    double fitted_score = 0;  // Given theta as it was fitted.
    double score = 0;
    double own_variance = 0;     // Of phi . v_a,
    double level_variance = 0;   // and of its own effects of the levels, and the crossed ones.
    double following = 1;        // The share by which it follows theta.
    bool measured = true;        // Until then own_variance is the prior's, which is no less.
    double shared_variance = 0;  // Through theta. It is set for a choice only.
    // That with the last leader, which often leads again for the next place of a slate.
    Index leader = -1;
    double with_leader = 0;
  };

  void read(const Posterior& posterior, const PlayedRound& round, bool follows_moves);

  Eigen::Map<Vector> phi() { return phi_.vector(posterior_->tensor->size()); }
  Eigen::Map<Vector> psi(Index a);

  // The variance of an arm's own part, with its noise as it now seems. It is only an upper bound
  // until the arm is measured.
  double own_variance(Index a) const;

  // Readies shared_covariance.
  void reduce_covariance();

  // Of two arms' scores, through theta. What numbered arms have in common cannot change their
  // order, and is left out.
  double shared_covariance(Index a, Index b);

  // An upper bound on what of an arm's variance can change the order, and exact once it is
  // measured.
  double most_variance(Index a) { return own_variance(a) + arms_[a].shared_variance; }

  // All of the variance of an arm's score, with what the features leave out counted as unknown.
  double whole_variance(Index a);

  // (J, 2): given phi, the fitted theta's coefficients of psi, and how far they have moved since.
  Scratch::Block reduce_means();

  // The reward as an observation of the score, and its weight. `variance` is over the noise.
  static std::pair<double, double> working_response(const Posterior& posterior, double score,
                                                    double variance, double reward);
  static void update_levels(Span<Index> levels, LevelEffects& effects, double prior,
                            double surprise, double per_total);
  // Those of the round's levels with an item's category, until the next call.
  Span<Index> crossed_with(Index category);
  void add_crossed_effects();
  // A category that the features were not made for could matter as much as any that they were.
  // Until the next fit it has an effect of its own on new items. One that a single item has may be
  // just a name, and waits for a reward.
  void add_unread_categories(bool waits);
  static bool is_new(const Arm& arm) { return arm.part == nullptr || arm.part->is_new; }
  // An item's score follows theta wholly in how its features have moved. So until the next round,
  // its psi becomes  psi - (1 - following) action,  which it follows wholly.
  void follow_move(Index a);

  // The part's loadings of phi.
  Eigen::Map<Eigen::VectorXf> load(const OwnPart& part);

  // A reward mostly comes straight after its decision, which another reading made.
  void write_phi(Span<double> shown);
  void read_context(const PlayedRound& round);

  // An arm that stands where it stood in the last round keeps its features.
  void read_actions(const PlayedRound& round);

  const Posterior* posterior_ = nullptr;
  const Rounds* rounds_ = nullptr;
  Purpose purpose_ = Purpose::kChoice;
  TensorFeaturesPtr features_;  // Those that psi_ is of.
  std::vector<ArmKey> keys_, versions_;
  std::vector<Arm> arms_;
  std::vector<Index> levels_;                            // Those that the round sets,
  Effect shared_levels_;                                 // and what they add for all arms.
  std::vector<std::vector<Index>> categories_, unread_;  // Each arm's.
  std::map<Index, Index> sharers_;                       // Of each unread one.

  std::vector<Index> moved_;  // The arms whose psi is not their own,
  Tape unmoved_;              // and what that is.
  std::vector<Index> crossed_;
  std::map<Index, Effect> by_category_;
  AdaptiveFeatures::LeftOut left_out_;
  std::vector<AdaptiveFeatures::LeftOut> actions_left_out_;
  Tape shown_;
  Scratch phi_, psi_, reduced_, pushed_, root_, lifted_, gain_, scratch_;
  ScratchOf<float> narrow_phi_, loadings_, direction_, root_work_;
};

}  // namespace ivbandit::detail
