#pragma once

#include <utility>

#include "ivbandit/learning/learner.hpp"
#include "ivbandit/linalg/cholesky.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Learner::Learner(const LearnerSettings& settings)
    : prior_(settings.prior), choice_(feature_settings(settings)) {
  require(settings.half_life >= 1, "half_life must be at least 1, got ", settings.half_life);
  const double retention = std::exp2(-1 / settings.half_life);
  if (settings.certificate && settings.certification == Certification::kLikelihood) {
    likelihood_certificate_.emplace(*settings.certificate);
  } else if (settings.certificate) {
    certificate_.emplace(*settings.certificate);
  }
  if (const auto* confounding = std::get_if<ConfoundingSettings>(&settings.evidence))
    evidence_.rounds.emplace(*confounding, retention);
  if (const auto* likelihood = std::get_if<LikelihoodSettings>(&settings.evidence)) {
    evidence_.likelihood.emplace(*likelihood, retention);
    updates_.emplace(certificate_.has_value(), settings.half_life);
  }
}

IVBANDIT_INLINE Needs Learner::needs() const {
  // The default dual features have up to five factors, and their squares are summed.
  constexpr double kLargestInstrument = 1e30;
  Needs result{{largest_input(kernel())}};
  if (!evidence_.rounds) return result;
  const ConfoundingSettings& confounding = evidence_.rounds->settings();
  result.largest.instrument = std::min(largest_input(confounding.dual_kernel), kLargestInstrument);
  result.instruments_by_arm = confounding.by_arm();
  return result;
}

IVBANDIT_INLINE void Learner::check_ready() const {
  require(!(certificate_ || likelihood_certificate_) || (updates_->exact() && evidence_.complete()),
          "certified mode has run out of room: it needs every distinct point played as a row, up "
          "to ",
          Tallies::kMostPoints,
          ", within the span of `rank` landmarks, and small enough beside the ridge for fits to "
          "converge");
}

IVBANDIT_INLINE void Learner::check_reward(const RewardedRound& round) const {
  if (evidence_.likelihood) evidence_.likelihood->settings().family.require_support(round.reward);
  require(round.taken == round.chosen || !evidence_.rounds ||
              !evidence_.rounds->roles().confounded_arms,
          "with confounded arms, the arm taken must be the arm chosen");
}

IVBANDIT_INLINE void Learner::check_log(const Log& log) const {
  check_inputs(Layout::of(log));
  if (!evidence_.likelihood) return;
  for (const double reward : log.rewards)
    evidence_.likelihood->settings().family.require_support(reward);
}

IVBANDIT_INLINE void Learner::offer(const Rounds& round) {
  const Matrix X = inputs_of(round);
  if (posterior_.empty()) begin_updates(X, round.contexts.cols());
  if (certificate_)
    certificate_->certify(posterior_, evidence_.likelihood->tallies(), gram_diagonal(*kernel(), X));
}

IVBANDIT_INLINE void Learner::add_log(const Log& log, const Execution& execution) {
  check_log(log);
  if (evidence_.rounds) return add_confounded_log(log, execution);
  Learner next = *this;
  next.add_trusted_log(log, execution);
  *this = std::move(next);
}

IVBANDIT_INLINE Moments Learner::sums_of(const Log& log, const Execution& execution) const {
  require(evidence_.log && !evidence_.log->kept().complete(), "the policy has had no pilot");
  return evidence_.log->sums_of(rows_of(log).view(), execution);
}

IVBANDIT_INLINE void Learner::fit_offers(const Execution& execution) {
  if (!evidence_.rounds || !evidence_.rounds->noncompliance() || posterior_.empty()) return;
  Problem problem = evidence_.problem(*features(), prior_, evidence_.rounds->controls_rejected(),
                                      execution, Regressor::kChosen);
  problem.model.resume(offer_variances_);
  temper_log(problem.model, execution);
  const ModelFit found = problem.model.maximise_evidence(
      choices_ ? kTuning.usual_steps : kTuning.cold_steps, execution);
  choices_ = posterior_of(features(), problem, found);
  offer_variances_ = problem.model.variances();
}

IVBANDIT_INLINE double Learner::overidentification_p_value(const Execution& execution) const {
  if (posterior_.nuisance() == 0 || !evidence_.rounds->sums() || variances_.noises.empty() ||
      evidence_.rounds->sums()->features().noncompliance) {
    return 1;
  }
  return detail::overidentification_p_value(posterior_, variances_.noises.front(),
                                            evidence_.rounds->history(), execution);
}

IVBANDIT_INLINE const char* Learner::broken_assumption(const Execution& execution) const {
  if (posterior_.confidence_set && posterior_.confidence_set->empty()) {
    return "the confidence set is empty: no function within norm_bound explains the rewards, so "
           "the kernel, the family or that bound is wrong, and the intervals do not hold";
  }
  if (overidentification_p_value(execution) >= kTuning.rejection_level) return nullptr;
  return "the over-identification test fails: the hidden variable seems to act differently on "
         "different arms, or the kernel is too simple, so predictions may be biased. If it is "
         "the former, give each arm its own instrument and use confounding='arm'";
}

IVBANDIT_INLINE FeatureSettings Learner::feature_settings(const LearnerSettings& settings) {
  if (std::holds_alternative<ConfoundingSettings>(settings.evidence))
    return {settings.kernel, settings.rank};
  return {settings.kernel, settings.rank,
          settings.certificate ? kTuning.certified_landmark_share : kTuning.landmark_share};
}

IVBANDIT_INLINE FeaturesPtr Learner::renew_features(const Execution& execution) {
  if (evidence_.live_rows() == 0) return nullptr;
  FeaturesPtr next = features();
  const auto& rounds = evidence_.rounds;
  const bool retune = choice_.retuning_due(next, evidence_);
  const bool rechoose = retune || (rounds && rounds->sees_novelty(*next));
  if (!rechoose && !(rounds && rounds->outdated())) return nullptr;
  FeatureChoice choice = choice_;
  if (rechoose) next = choice.choose(next, evidence_, posterior_, retune, execution);
  evidence_.rebase(next, execution);
  choice_ = std::move(choice);
  return next;
}

IVBANDIT_INLINE void Learner::fit(const FeaturesPtr& features, bool renewed,
                                  const Execution& execution) {
  evidence_.catch_up();
  const bool cold = test_controls(*features, execution) || variances_.priors.empty();
  const bool corrected = evidence_.rounds && evidence_.rounds->controls_rejected();
  Problem problem = evidence_.problem(*features, prior_, corrected, execution);
  Model& model = problem.model;
  if (!problem.solvable()) return forget_fit(problem.units.centre);
  model.resume(variances_);
  if (!updates_) {
    const Index steps = renewed ? kTuning.new_feature_steps : kTuning.usual_steps;
    weigh_log(model, execution);
    temper_log(model, execution);
    const ModelFit found = model.maximise_evidence(cold ? kTuning.cold_steps : steps, execution);
    Posterior next = posterior_of(features, problem, found);
    if (roles().confounded_arms) choices_ = given_the_bias(next, found.root, execution);
    posterior_ = std::move(next);
  } else {
    if (features == posterior_.features) model.nonlinear->start = posterior_.mean;
    if (!certificate_) model.nonlinear->tolerance = kTuning.online_tolerance;
    const ModelFit found = model.fit(execution);
    posterior_ = posterior_of(features, problem, found);
    // Refits are so many that a step for the variances can wait for the next to take effect.
    model.update_variances(found, {});
    updates_->record_fit(evidence_.rows(), found.converged);
    if (certificate_) certificate_->record_fit();
  }
  variances_ = model.variances();
}

IVBANDIT_INLINE void Learner::weigh_log(const Model& model, const Execution& execution) {
  if (!trust() || model.sources.size() == 1 || variances_.noises.size() != model.sources.size())
    return;
  const Matrix& log = model.sources.back().normal;
  trust_ = Trust::weighed(log, model.information() - log, model.prior_precision().cwiseInverse(),
                          execution);
}

IVBANDIT_INLINE void Learner::temper_log(Model& model, const Execution& execution) const {
  if (!trust()) return;
  Matrix& log = model.sources.back().normal;
  log = trust_.tempered(log, model.prior_precision().cwiseInverse(), execution);
}

IVBANDIT_INLINE bool Learner::test_controls(const Features& features, const Execution& execution) {
  auto& rounds = evidence_.rounds;
  if (!rounds || !rounds->control_test_due()) return false;
  Problem plain = evidence_.problem(features, prior_, false, execution);
  double p_value = 1;
  if (plain.solvable()) {
    plain.model.resume(variances_);
    const ModelFit found = plain.model.maximise_evidence(
        rounds->controls_rejected() ? kTuning.cold_steps : kTuning.usual_steps, execution);
    p_value = control_function_p_value(plain.model, found,
                                       evidence_.problem(features, prior_, true, execution).model,
                                       rounds->sums()->features().blocks());
  }
  rounds->record_control_test(p_value);
  return rounds->controls_rejected();
}

IVBANDIT_INLINE Posterior Learner::posterior_of(const FeaturesPtr& features, const Problem& problem,
                                                ModelFit found) const {
  const Model& model = problem.model;
  const Index D = features->size();
  Posterior next;
  next.features = features;
  next.offset = problem.units.centre;
  next.scale = problem.units.deviation;
  next.constant = prior_.constant;
  next.mean = found.mean;
  next.root = std::move(found.root);
  next.prior_variances = model.prior_precision().tail(D).cwiseInverse();
  next.per_residual = model.groups.back().variance.value * features->residual_unit();
  next.degrees_of_freedom = found.degrees_of_freedom.tail(length(features->groups())).sum();
  next.precision = problem.units.rows /
                   (std::max(next.degrees_of_freedom, 1.0) * model.sources.front().noise.value);
  next.certified_width = posterior_.certified_width;
  next.confidence_set = posterior_.confidence_set;
  if (roles().confounded_arms) {  // Each arm has its own noise, so scores have no use for that.
    next.mean = next.mean.tail(1 + D).eval();
    next.root = next.root.bottomRightCorner(1 + D, 1 + D).eval();
  } else if (problem.theta.nuisance > 0) {
    const RoundSums& sums = *evidence_.rounds->sums();
    next.noise = sums.features().noise;
    next.nuisance_centre = sums.played().mean().head(problem.theta.nuisance);
  }
  if (evidence_.likelihood) evidence_.likelihood->describe(next);
  return next;
}

IVBANDIT_INLINE Posterior Learner::given_the_bias(Posterior posterior, const Matrix& root,
                                                  const Execution& execution) {
  const Matrix factor = inverse_root(root.transpose(), execution).rightCols(posterior.mean.size());
  posterior.root = inverse_root(definite_root(squares_of(factor, execution), execution), execution);
  return posterior;
}

IVBANDIT_INLINE void Learner::forget_fit(double reward) {
  posterior_ = {};
  choices_.reset();
  posterior_.offset = reward;
  posterior_.scale = std::max(std::abs(reward), 1.0);
  variances_ = {};
}

IVBANDIT_INLINE void Learner::begin_updates(const Matrix& X, Index context_columns) {
  evidence_.likelihood->start(X.topRows(kernel() ? 0 : X.rows()));
  posterior_.features = choice_.first(X, context_columns);
  posterior_.constant = prior_.constant;
  posterior_.per_residual = prior_.amplitude->value;
  posterior_.prior_variances.setConstant(posterior_.features->size(), posterior_.per_residual);
  posterior_.mean.setZero(1 + posterior_.features->size());
  posterior_.root.setIdentity(posterior_.mean.size(), posterior_.mean.size());
  posterior_.root *= std::sqrt(posterior_.per_residual);
  posterior_.root(0, 0) = std::sqrt(prior_.level.value);
  evidence_.likelihood->describe(posterior_);
  if (likelihood_certificate_)
    likelihood_certificate_->certify(posterior_, evidence_.likelihood->tallies());
}

IVBANDIT_INLINE void Learner::observe(Span<double> x, double reward) {
  const LikelihoodEvidence& likelihood = *evidence_.likelihood;
  const auto [score, variance] =
      updates_->observe(posterior_, updates_->cover(posterior_, choice_, x), reward);
  if (updates_->refit_due(likelihood.rewards(), likelihood.tallies().size()))
    fit(features(), false, {});
  if (!likelihood_certificate_) return;
  likelihood_certificate_->observe(posterior_.family, score, variance, reward);
  likelihood_certificate_->certify(posterior_, likelihood.tallies());
}

IVBANDIT_INLINE void Learner::update(const RewardedRound& round) {
  LikelihoodEvidence& likelihood = *evidence_.likelihood;
  point_.clear();
  point_.append(round.context, round.actions[round.taken]);
  const Span<double> x(point_.data(), point_.size());
  likelihood.add(x, round.reward, true);
  likelihood.describe(posterior_);
  if (choice_.retuning_due(posterior_.features, evidence_))
    likelihood.set_offered(inputs_of(round));
  observe(x, round.reward);
}

IVBANDIT_INLINE void Learner::add_trusted_log(const Log& log, const Execution& execution) {
  LikelihoodEvidence& likelihood = *evidence_.likelihood;
  const RowMatrix X = log.inputs();
  if (posterior_.empty()) begin_updates(spread_sample(X, kScaleRows), log.contexts.cols());
  for (Index i = 0; i < X.rows(); ++i) {
    execution.checkpoint();
    if (evidence_.full()) {
      fit(features(), false, execution);
      make_room(execution);
    }
    likelihood.add(MatrixView(X).row(i), log.rewards[i], false);
    // A likelihood ratio needs each reward to be predicted before it is learnt.
    if (likelihood_certificate_) {
      observe(MatrixView(X).row(i), log.rewards[i]);
    } else {
      updates_->cover(posterior_, choice_, MatrixView(X).row(i));
    }
  }
  fit(features(), false, execution);
}

IVBANDIT_INLINE LogRows Learner::rows_of(const Log& log) const {
  RowMatrix X = log.inputs();
  if (!reads_instruments_of(log)) return {X, X, log.rewards};
  const Roles roles(Layout::of(log), Confounding::kArm, evidence_.rounds->settings().exogenous);
  RowMatrix Z = side_by_side(log.instruments.matrix(), X(Eigen::indexing::all, roles.exogenous));
  return {std::move(X), std::move(Z), log.rewards};
}

IVBANDIT_INLINE void Learner::add_confounded_log(const Log& log, const Execution& execution) {
  RoundEvidence& rounds = *evidence_.rounds;
  const LogRows rows = rows_of(log);
  const Sample sample = rows.view();
  IVSettings settings{kernel(), kernel(), {}, {}};
  if (reads_instruments_of(log)) {
    settings.dual_kernel = rounds.settings().dual_kernel;
    if (settings.dual_kernel) settings.dual_kernel->check(sample.Z.cols());
  }
  LogEvidence next =
      evidence_.log ? *evidence_.log
                    : LogEvidence(settings, sample, std::min(choice_.settings().rank, kTunedRank));
  // Whichever source is the larger chooses the features.
  const bool leads = evidence_.complete() &&
                     (!rounds.sums() || next.kept().seen() + sample.size() > rounds.rewards());
  next.add(sample, leads ? nullptr : features(), execution);
  evidence_.log = std::move(next);
  if (!leads) return;
  rounds.discard_sums();
  choice_.adopt(evidence_.log->design().default_kernel, evidence_.rows());
  variances_ = {};
}

}  // namespace ivbandit::detail
