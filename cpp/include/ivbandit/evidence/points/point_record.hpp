// The points that were played, with their rewards from an exponential family and the units of
// those.
#pragma once

#include <optional>
#include <utility>

#include "ivbandit/data/reward_summary.hpp"
#include "ivbandit/evidence/points/tallies.hpp"
#include "ivbandit/evidence/settings.hpp"
#include "ivbandit/model/lengthscales.hpp"
#include "ivbandit/model/posterior.hpp"

namespace ivbandit::detail {

class PointRecord {
 public:
  PointRecord(const LikelihoodSettings& settings, double retention)
      : settings_(settings), retention_(retention) {}

  // offered: (any, d), the first arms on offer, if the kernel takes its scales from them.
  void start(Matrix offered);

  // A live reward ages those before it, and a row of a log does not. Ageing waits for catch_up, and
  // until then each new reward counts for that much more.
  void add(Span<double> x, double reward, bool live);

  void catch_up() {
    if (newest_weight_ != 1) tallies_.discount(1 / std::exchange(newest_weight_, 1));
  }

  // From now on rewards age by this retention, and those so far weigh no more than `weight`.
  void forget(double weight, double retention);
  // For features that are  map (the present ones).
  void carry(const Matrix& map) { tallies_.carry(map); }
  // Summarises the older half of the points at this posterior.
  void make_room(const Posterior& posterior) {
    tallies_.summarise(likelihood(*posterior.features, posterior.constant, tallies_.size() / 2),
                       posterior.theta);
  }

  // Adds the summarised points to a model whose first block is the level, and returns the
  // likelihood of the others. `map` is as for carry, if the features are new.
  Likelihood add_to(Model& model, const Features& features, const std::optional<Matrix>& map) const;

  // Tells a posterior how to read its scores. The scale of its errors moves with every reward.
  void describe(Posterior& posterior) const {
    posterior.family = settings_.family;
    posterior.centre = offset();
    posterior.error_scale = error_scale();
  }

  // Near its mode the likelihood is that of a regression of  z + residual / weight,  with the
  // weights as known precisions (Laplace). Length scales are tuned on that regression.
  std::optional<TuningProblem> tuning_problem(const Posterior& posterior) const;

  // The arms last on offer are kept for the scales of the default kernel.
  const Matrix& offered() const { return offered_; }
  void set_offered(Matrix offered);

  const LikelihoodSettings& settings() const { return settings_; }
  const Tallies& tallies() const { return tallies_; }
  Index rewards() const { return rewards_; }

 private:
  friend struct Stored<PointRecord>;

  double offset() const { return settings_.offset + origin_; }
  double error_scale() const {
    const bool measured = settings_.own_units && settings_.family.is(FamilyKind::kGaussian);
    return measured ? summary_.deviation() : 1;
  }
  Likelihood likelihood(const Features& features, double constant, Index count) const {
    return tallies_.likelihood(settings_.family, tallies_.design(features, constant, count),
                               offset());
  }

  LikelihoodSettings settings_;
  double retention_;
  Tallies tallies_;
  RewardSummary summary_;
  Index rewards_ = 0;
  double newest_weight_ = 1;
  double origin_ = 0;  // The first reward's score, where rewards are in their own units.
  Matrix offered_;
};

}  // namespace ivbandit::detail
