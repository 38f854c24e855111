#pragma once

#include "ivbandit/evidence/points/point_evidence.hpp"
#include "ivbandit/kernels/carry.hpp"
#include "ivbandit/model/likelihood_expansion.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

inline bool is_certified(const LearnerSettings& settings) {
  return std::get<LikelihoodSettings>(settings.of_kernel).certificate.has_value();
}

inline bool is_certified(const LearnerSettings& settings, Certification by) {
  return is_certified(settings) &&
         std::get<LikelihoodSettings>(settings.of_kernel).certification == by;
}

IVBANDIT_INLINE PointEvidence::PointEvidence(const LearnerSettings& settings)
    : record_(std::get<LikelihoodSettings>(settings.of_kernel), settings.retention()),
      choice_({settings.kernel, settings.rank,
               is_certified(settings) ? kTuning.certified_landmark_share : kTuning.landmark_share}),
      updates_(is_certified(settings, Certification::kPublished), settings.half_life) {
  const std::optional<theory::Bounds>& bounds = record_.settings().certificate;
  if (is_certified(settings, Certification::kPublished)) certificate_.emplace(*bounds);
  if (is_certified(settings, Certification::kLikelihood)) likelihood_certificate_.emplace(*bounds);
}

IVBANDIT_INLINE void PointEvidence::add(const RewardedRound& round, Index arm, Posterior& posterior,
                                        ChangeWatch* watch) {
  point_.clear();
  point_.append(round.context, round.actions[arm]);
  const Span<double> x(point_.data(), point_.size());
  record_.add(x, round.reward, true);
  record_.describe(posterior);
  if (choice_.retuning_due(posterior.features, *this)) record_.set_offered(inputs_of(round));
  const auto [score, variance] = observe(x, round.reward, posterior);
  if (watch == nullptr) return;
  const double slope = posterior.family.slope(score);
  const double unit = posterior.error_scale * posterior.error_scale;
  const ArmKey key = round.actions.key(arm);
  const double all = 1 / posterior.family.expected_weight(score) + variance;
  watch->add({round.reward - posterior.family.mean(score), unit * slope * slope * all,
              variance / all, is_numbered(key) ? key : 0});
}

IVBANDIT_INLINE void PointEvidence::adapt(const Adaptation& adaptation,
                                          const Posterior& /*posterior*/) {
  record_.forget(adaptation.has_changed ? 1 : adaptation.half_life / std::log(2.0),
                 std::exp2(-1 / adaptation.half_life));
  updates_.set_half_life(adaptation.half_life);
}

IVBANDIT_INLINE void PointEvidence::add_log(const Log& log, Posterior& posterior,
                                            LogReader& learner, const Execution& execution) {
  const RowMatrix X = log.inputs();
  if (posterior.empty()) begin(spread_sample(X, kScaleRows), log.contexts.cols(), posterior);
  for (Index i = 0; i < X.rows(); ++i) {
    execution.checkpoint();
    learner.ensure_room(execution);
    const Span<double> x = MatrixView(X).row(i);
    record_.add(x, log.rewards[i], false);
    // A likelihood ratio needs each reward to be predicted before it is learnt.
    if (likelihood_certificate_) {
      observe(x, log.rewards[i], posterior);
      learner.settle(Occasion::kAfterReward, execution);
    } else {
      updates_.cover(posterior, choice_, x);
      has_unfitted_ = true;
    }
  }
  learner.settle(Occasion::kLog, execution);
}

IVBANDIT_INLINE Due PointEvidence::due(const Posterior& posterior, Occasion occasion) const {
  if (occasion == Occasion::kBeforeReward) return Due::kNot;
  if (occasion == Occasion::kAfterReward)
    return updates_.refit_due(rows(), record_.tallies().size()) || is_outgrown() ? Due::kNow
                                                                                 : Due::kNot;
  const bool retunes = rows() > 0 && choice_.retuning_due(posterior.features, *this);
  return retunes || has_unfitted_ || occasion == Occasion::kLog || occasion == Occasion::kChange
             ? Due::kNow
             : Due::kNot;
}

IVBANDIT_INLINE void PointEvidence::pose(const Posterior& last, const FitRequest& request,
                                         Problem& problem, Steps& steps) {
  steps.then([this, &last, request, &problem, &steps] {
    const bool may_retune = !request.is_draft && (request.occasion == Occasion::kEpoch ||
                                                  request.occasion == Occasion::kRoom);
    Posterior& next = problem.posterior.emplace();
    next.features = last.features;
    std::optional<KernelChoice> choice;
    std::optional<Matrix> map;  // From the last features to the next.
    if ((may_retune && choice_.retuning_due(last.features, *this)) || is_outgrown()) {
      next.features =
          choice.emplace(choice_).choose(last.features, *this, last, true, steps.execution());
      if (!complete()) map = carry_map(last.features->map(), next.features->map());
    }
    next.constant = prior().constant;
    next.certified_width = last.certified_width;
    next.confidence_set = last.confidence_set;
    record_.catch_up();
    record_.describe(next);

    Model& model = problem.model;
    model.append(1, prior().level);
    model.append(next.features->size(), prior().amplitude);
    Likelihood likelihood = record_.add_to(model, *next.features, map);
    model.resume(variances_);
    problem.expansion = std::make_unique<LikelihoodExpansion>(
        model, std::move(likelihood),
        next.features == last.features ? last.theta : Vector(Vector::Zero(model.size())),
        certificate_ ? kConverged : kTuning.online_tolerance);

    problem.finish = [this, &problem, choice = std::move(choice),
                      map = std::move(map)](const ModelFit& fit) {
      if (choice) choice_ = *choice;
      if (map) record_.carry(*map);
      if (choice) updates_.record_features(rows(), mean_residual(*problem.posterior->features));
      problem.posterior->precision =
          static_cast<double>(rows()) / std::max(problem.posterior->degrees_of_freedom, 1.0);
      // Refits are so many that a step for the variances can wait for the next to take effect.
      problem.model.update_variances(fit, {});
      variances_ = problem.model.variances();
      updates_.record_fit(rows(), fit.converged);
      if (certificate_) certificate_->record_fit();
      has_unfitted_ = false;
    };
  });
}

IVBANDIT_INLINE void PointEvidence::pose_room(const Posterior& posterior, Problem& problem,
                                              Steps& /*steps*/) {
  problem.finish = [this, &posterior](const ModelFit& /*fit*/) { record_.make_room(posterior); };
}

IVBANDIT_INLINE double PointEvidence::mean_residual(const Features& features) const {
  return features.map().landmarks()
             ? share_left_out(*features.map().landmarks(), played(kTuning.offered_rows))
             : 0;
}

IVBANDIT_INLINE void PointEvidence::check_ready() const {
  require(!record_.settings().certificate || (updates_.exact() && complete()),
          "certified mode has run out of room: it needs every distinct point played as a row, up "
          "to ",
          Tallies::kMostPoints,
          ", within the span of `rank` landmarks, and small enough beside the ridge for fits to "
          "converge");
}

IVBANDIT_INLINE void PointEvidence::offer(const Rounds& round, Posterior& posterior) {
  const Matrix X = inputs_of(round);
  if (posterior.empty()) begin(X, round.contexts.cols(), posterior);
  if (certificate_)
    certificate_->certify(posterior, record_.tallies(),
                          gram_diagonal(*choice_.settings().kernel, X));
}

IVBANDIT_INLINE void PointEvidence::begin(const Matrix& X, Index context_columns,
                                          Posterior& posterior) {
  record_.start(X.topRows(choice_.settings().kernel ? 0 : X.rows()));
  posterior.features = choice_.first(X, context_columns);
  posterior.constant = prior().constant;
  posterior.per_residual = prior().amplitude.value;
  posterior.prior_variances.setConstant(posterior.features->size(), posterior.per_residual);
  posterior.theta.setZero(1 + posterior.features->size());
  posterior.root.setIdentity(posterior.theta.size(), posterior.theta.size());
  posterior.root *= std::sqrt(posterior.per_residual);
  posterior.root(0, 0) = std::sqrt(prior().level.value);
  record_.describe(posterior);
  if (likelihood_certificate_) likelihood_certificate_->certify(posterior, record_.tallies());
}

IVBANDIT_INLINE std::pair<double, double> PointEvidence::observe(Span<double> x, double reward,
                                                                 Posterior& posterior) {
  const auto [score, variance] =
      updates_.observe(posterior, updates_.cover(posterior, choice_, x), reward);
  if (likelihood_certificate_) {
    likelihood_certificate_->observe(posterior.family, score, variance, reward);
    likelihood_certificate_->certify(posterior, record_.tallies());
  }
  return {score, variance};
}

}  // namespace ivbandit::detail
