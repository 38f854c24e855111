// Rewards from an exponential family as evidence. It trusts its rows, whether live or from a log.
#pragma once

#include <optional>
#include <utility>

#include "ivbandit/evidence/tallies.hpp"
#include "ivbandit/regression/lengthscales.hpp"
#include "ivbandit/regression/posterior.hpp"

namespace ivbandit::detail {

struct LikelihoodSettings {
  Family family;
  double offset = 0;  // A known part of every score.
  // Whether rewards are measured from their running mean and, if Gaussian, in deviations.
  bool own_units = false;
};

class LikelihoodEvidence {
 public:
  LikelihoodEvidence(const LikelihoodSettings& settings, double retention)
      : settings_(settings), retention_(retention) {}

  // offered: (any, d), the first arms on offer, if the kernel takes its scales from them.
  void start(Matrix offered) {
    tallies_ = Tallies(offered.cols());
    offered_ = std::move(offered);
  }

  // A live reward ages those before it, and a row of a log does not. Ageing waits for catch_up, and
  // until then each new reward counts for that much more.
  void add(Span<double> x, double reward, bool live) {
    if (settings_.own_units && rewards_ == 0)
      origin_ = settings_.family.score(reward) - settings_.offset;
    const double retention = live ? retention_ : 1;
    newest_weight_ /= retention;
    tallies_.add(x, newest_weight_, newest_weight_ * reward);
    summary_.discount(retention);
    summary_.add(reward);
    ++rewards_;
  }

  void catch_up() {
    if (newest_weight_ != 1) tallies_.discount(1 / std::exchange(newest_weight_, 1));
  }

  // Summarises the older half of the points at this posterior.
  void make_room(const Posterior& posterior) {
    tallies_.summarise(likelihood(*posterior.features, posterior.constant, tallies_.size() / 2),
                       posterior.mean);
  }

  // Adds the likelihood to a model whose first group is the level.
  void add_to(Model& model, const Features& features, double constant) const {
    Source& earlier = model.sources.emplace_back(tallies_.summary(model.size()));
    if (settings_.own_units && constant > 0) {  // The level's prior is centred on the mean reward.
      const double level = (settings_.family.score(summary_.mean) - offset()) / constant;
      earlier.normal(0, model.size()) += level / model.groups[0].variance.value;
    }
    model.nonlinear = {likelihood(features, constant, tallies_.size()), Vector::Zero(model.size())};
    model.unit = error_scale();
  }

  // Tells a posterior how to read its scores. The scale of its errors moves with every reward.
  void describe(Posterior& posterior) const {
    posterior.family = settings_.family;
    posterior.offset = offset();
    posterior.error_scale = error_scale();
  }

  // Near its mode the likelihood is that of a regression of  z + residual / weight,  with the
  // weights as known precisions (Laplace). Length scales are tuned on that regression.
  std::optional<TuningProblem> tuning_problem(const Posterior& posterior) const {
    constexpr double kLeastWeight = 1e-12;  // A saturated score has none.
    if (tallies_.size() < kTuning.least_points_to_tune) return {};
    const Likelihood all = likelihood(*posterior.features, posterior.constant, tallies_.size());
    const Vector z = all.scores(posterior.mean);
    const std::vector<Index> picks = spread_rows(z.size(), kTuning.rows);
    Vector weights(length(picks));
    Vector targets(length(picks));
    for (Index i = 0; i < length(picks); ++i) {
      const Index a = picks[i];
      weights[i] = std::max(all.counts[a] * all.family.expected_weight(z[a]), kLeastWeight);
      targets[i] = z[a] + all.family.residual(z[a], all.counts[a], all.sums[a]) / weights[i];
    }
    const RowSpace space(weights);
    return TuningProblem{
        spread_sample(tallies_.points(), kTuning.rows),
        {space, space((targets.array() - targets[0]) / error_scale()), Variance::exactly(1)},
        kTuning.optimist_firmness};
  }

  // The arms last on offer are kept for the scales of the default kernel.
  const Matrix& offered() const { return offered_; }
  void set_offered(Matrix offered) { offered_ = std::move(offered); }

  const LikelihoodSettings& settings() const { return settings_; }
  const Tallies& tallies() const { return tallies_; }
  Index rewards() const { return rewards_; }

 private:
  friend struct Stored<LikelihoodEvidence>;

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
