#pragma once

#include "ivbandit/evidence/rounds/overidentification.hpp"
#include "ivbandit/evidence/rounds/round_evidence.hpp"
#include "ivbandit/evidence/rounds/round_sources.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE RoundEvidence::RoundEvidence(const LearnerSettings& settings)
    : settings_(settings),
      live_(*settings.confounding(), settings.retention()),
      choice_({settings.kernel, settings.rank}) {
  if (!settings.confounding()->may_link) return;
  linked_.emplace(settings.family ? std::optional(settings.family->kind()) : std::nullopt,
                  settings.retention());
}

IVBANDIT_INLINE void RoundEvidence::follow(const Inputs& inputs) {
  const Layout& layout = inputs.layout.layout;
  if (std::exchange(regressor_, inputs.regressor) != inputs.regressor) variances_ = {};
  if (std::exchange(columns_, layout.inputs()) != layout.inputs()) used_ = UsedColumns(columns_);
  if (inputs.live) choice_.set_context_columns(layout.context);
  if (inputs.live && live_.rewards() == 0) live_.start(layout);
  if (regressor_ == Regressor::kChosen) linked_.reset();
}

IVBANDIT_INLINE void RoundEvidence::add(const RewardedRound& round, Index /*arm*/,
                                        Posterior& posterior, ChangeWatch* watch) {
  constexpr Index kRoundsAReport = 32;  // Predictions cost far less in blocks.
  used_.note(round);
  live_.add(round);
  // Whether an offer was followed is a discrete treatment, which only moments can deal with.
  if (live_.noncompliance()) linked_.reset();
  count({&round.reward, 1});
  if (watch != nullptr && live_.rewards() % kRoundsAReport == 0 && !posterior.empty())
    report(std::min(kRoundsAReport, live_.history().size()), posterior, *watch);
}

IVBANDIT_INLINE void RoundEvidence::report(Index count, const Posterior& posterior,
                                           ChangeWatch& watch) {
  constexpr double kSuspicious = 4;  // A squared mean, in its own variances.
  constexpr double kStaleness = 16;  // Until the next refit, the model repeats its errors.
  const History& history = live_.history();
  const Index first = history.size() - count;
  Matrix X(count, columns_);
  MatrixOut out(X);
  for (Index i = 0; i < count; ++i) {
    const RewardedRound round = history[first + i];
    Roles::write_input(round, regressor_ == Regressor::kChosen ? round.chosen : round.taken, out,
                       i);
  }
  const Index D = posterior.features->size();
  Matrix F(count, D);
  posterior.features->transform(X, F);
  const Vector scores = product(F, posterior.theta.tail(D)).array() +
                        posterior.constant * posterior.theta[posterior.nuisance()];
  // An error of f holds the confounder, which goes with the arm and the context. So only the mean
  // of all errors is watched. Where choices favour the confounder, even that is not 0.
  const bool is_biased =
      live_.roles().confounded_arms || live_.noncompliance() || !posterior.is_linear();
  Vector errors(count);
  for (Index i = 0; i < count; ++i)
    errors[i] = history[first + i].reward - posterior.mean(scores[i]);
  const double lean = is_biased ? errors_.mean : 0;
  const double noise = errors_.squares / errors_.count;
  // The model's own errors are dear to work out, and matter only where a block seems to be off.
  Vector doubts = Vector::Zero(count);
  if (!(static_cast<double>(count) * std::pow(errors.mean() - lean, 2) < kSuspicious * noise)) {
    write_squared_lengths(side_by_side(Vector::Constant(count, posterior.constant), F),
                          posterior.root.bottomRightCorner(1 + D, 1 + D), doubts);
    const FeatureMap& map = posterior.features->map();
    if (map.depends_on_data()) doubts += posterior.per_residual * map.residuals(X, map(X));
  }
  for (Index i = 0; i < count; ++i) {
    const double doubt = kStaleness * doubts[i] * std::pow(posterior.slope(scores[i]), 2);
    if (doubt > noise && errors_.count > static_cast<double>(count)) continue;
    if (errors_.count > static_cast<double>(count))
      watch.add({errors[i] - lean, noise, doubt / noise});
    errors_.discount(1 - 1 / (2 * errors_.count + 2));  // So the first half of them fade.
    errors_.add(errors[i]);
  }
}

IVBANDIT_INLINE void RoundEvidence::adapt(const Adaptation& adaptation,
                                          const Posterior& /*posterior*/) {
  settings_.half_life = adaptation.half_life;
  const History& history = live_.history();
  // When the change began is only a guess, so the first half of the rounds since then go too.
  const Index wanted = adaptation.has_changed ? adaptation.since / 2 : limits::kRounds;
  const Index kept = std::min(std::max(wanted, kTuning.least_rounds_to_tune), history.size());
  RoundRecord next(live_.settings(), settings_.retention());
  next.start(live_.roles().layout);
  for (Index i = history.size() - kept; i < history.size(); ++i) next.add(history[i]);
  live_ = std::move(next);
  if (linked_) linked_->restart(settings_.retention());
  choice_.restart();
  if (adaptation.has_changed) {
    variances_ = {};
    errors_ = {};
  }
}

IVBANDIT_INLINE void RoundEvidence::add_log(const Log& log, Posterior& posterior,
                                            LogReader& /*learner*/, const Execution& execution) {
  const LogRows rows(log, *settings_.confounding());
  used_.note(rows.X);
  const Index place = past_.place_of(rows, used_);
  const KeptRows before = place < length(past_.logs()) ? past_.logs()[place].kept() : KeptRows();
  const Index seen = before.seen() + log.rewards.size();
  // Whichever source is the larger chooses the features.
  const bool leads = complete() && (!features_ || seen > this->rows() - before.seen());
  if (!leads && has_new_columns() && !before.complete()) renew_features(posterior, execution);
  const bool widens = !leads && has_new_columns();
  const Design& design =
      past_.add(rows, used_, settings_, leads || widens ? nullptr : features_, execution).design();
  if (leads) {
    features_ = design.primal;
    unread_ = used_.spare();
    choice_.adopt(design.default_kernel, this->rows());
    live_.discard_sums();
    variances_ = {};
    past_.rebase(features_, execution);
  } else if (widens) {  // The live rounds say nothing of the shape along a new column.
    choice_.shorten_to(design.default_kernel);
    variances_ = {};
    renew_features(posterior, execution);
  }
  count(log.rewards);
  if (linked_ && seen > KeptRows::kCap)
    linked_->add_long_log(place, before.complete() ? std::optional(before) : std::nullopt,
                          rows.view(), told(), execution);
}

IVBANDIT_INLINE Due RoundEvidence::due(const Posterior& posterior, Occasion occasion) const {
  const bool is_due =
      (occasion == Occasion::kAfterReward && !posterior.is_linear() && !has_link()) ||
      (occasion == Occasion::kRoom && wants_features()) ||
      ((occasion == Occasion::kEpoch || occasion == Occasion::kChange) && rows() > 0);
  return is_due ? Due::kNow : Due::kNot;
}

IVBANDIT_INLINE void RoundEvidence::pose(const Posterior& last, const FitRequest& /*request*/,
                                         Problem& problem, Steps& steps) {
  steps.then([this, &last, &problem, &steps] {
    const Execution& execution = steps.execution();
    const bool renewed = renew_features(last, execution);
    live_.catch_up();
    const RewardUnits pooled = units(execution);
    if (!(pooled.deviation > 0)) {
      variances_ = {};
      return problem.posterior.emplace().centre_on_sole(pooled.centre);
    }
    if (linked_ && linked_->is_stale(told())) {
      LinkedRounds next = *linked_;
      next.expand(told(), last, pooled.deviation * pooled.deviation, execution);
      if (next.has_link()) {
        next.pose(told(), last, problem);
        variances_ = {};  // Those of the moments would be stale by the time that they are needed.
        problem.finish = [this, next = std::move(next)](const ModelFit& /*fit*/) {
          linked_ = next;
        };
        return;
      }
      linked_ = std::move(next);
    }
    if (!has_link()) pose_moments(last, pooled, renewed, problem, execution);
  });
}

IVBANDIT_INLINE void RoundEvidence::pose_room(const Posterior& /*posterior*/, Problem& /*problem*/,
                                              Steps& steps) {
  steps.then([this, &steps] {
    live_.catch_up();
    if (linked_) linked_->keep_oldest(live_, steps.execution());
  });
}

IVBANDIT_INLINE void RoundEvidence::inherit(Belief belief) {
  if (linked_) linked_->count(belief.signs);
  used_.note(belief.points);
  past_.inherit(std::move(belief));
}

IVBANDIT_INLINE void RoundEvidence::read_share(const Log& log, LogShare& share,
                                               const Execution& execution) const {
  require(length(past_.logs()) == 1 && !past_.complete(), "the policy has had no pilot");
  const LogRows rows(log, *settings_.confounding());
  UsedColumns used = used_;
  used.note(rows.X);
  share.suits_pilot = past_.logs()[0].can_read(used);
  if (!share.suits_pilot) return;
  share.moments = past_.logs()[0].sums_of(rows.view(), execution);
  if (linked_) share.linked = linked_->information_of(0, rows.view(), execution);
}

IVBANDIT_INLINE void RoundEvidence::add_share(const LogShare& share) {
  past_.merge(0, share.moments, share.rows());
  if (!linked_) return;
  linked_->merge(0, share.linked);
  linked_->count(share.rewards.signs);
}

IVBANDIT_INLINE double RoundEvidence::overidentification_p_value(const Posterior& posterior,
                                                                 const Execution& execution) const {
  if (!live_.roles().confounded_context || !live_.sums() || live_.sums()->features().noncompliance)
    return 1;
  if (posterior.is_linear()) {
    if (posterior.nuisance() == 0 || variances_.noises.empty()) return 1;
    return detail::overidentification_p_value(posterior, variances_.noises.front(), live_.history(),
                                              execution);
  }
  RoundEvidence plain = *this;
  plain.live_.catch_up();
  Problem problem;
  plain.pose_moments({}, plain.units(execution), true, problem, execution);
  ModelFit fit = solve(problem.model, problem.effort, execution);
  problem.posterior->adopt(problem.model, fit);
  problem.finish(fit);
  return plain.overidentification_p_value(*problem.posterior, execution);
}

IVBANDIT_INLINE std::optional<TuningProblem> RoundEvidence::tuning_problem(
    const Posterior& /*posterior*/) const {
  if (2 * live_.rewards() > rows()) return live_.tuning_problem();
  if (2 * past_.believed_rows() > rows() && past_.believed_rows() >= kTuning.least_rounds_to_tune)
    return past_.belief()->tuning_problem();
  return {};
}

IVBANDIT_INLINE void RoundEvidence::count(Span<double> rewards) {
  if (!linked_) return;
  RewardSigns signs;
  for (const double reward : rewards) signs.add(reward);
  linked_->count(signs);
}

IVBANDIT_INLINE bool RoundEvidence::wants_features() const {
  if (!features_ || has_new_columns()) return true;
  if (live_.rewards() == 0) return false;
  return choice_.retuning_due(features_, *this) || live_.sees_novelty(*features_) ||
         live_.outdated();
}

IVBANDIT_INLINE bool RoundEvidence::renew_features(const Posterior& last,
                                                   const Execution& execution) {
  const bool widens = has_new_columns();
  if (live_.rewards() == 0 && features_ && !widens) return false;
  const bool retune = choice_.retuning_due(features_, *this);
  const bool rechoose = retune || widens || live_.sees_novelty(*features_);
  if (!rechoose && !live_.outdated()) return false;
  KernelChoice choice = choice_;
  const FeaturesPtr next =
      rechoose ? choice.choose(features_, *this, last, retune, execution) : features_;
  std::optional<PastEvidence> moved;
  if (next != features_ && !past_.logs().empty()) moved.emplace(past_).rebase(next, execution);
  std::optional<LinkedRounds> linked;
  if (widens && linked_) linked.emplace(*linked_).carry_to(next);
  live_.rebase(next, used_.picks(), widens, execution);
  if (linked) linked_ = std::move(linked);
  unread_ = used_.spare();
  if (moved) past_ = std::move(*moved);
  choice_ = std::move(choice);
  features_ = next;
  return true;
}

IVBANDIT_INLINE RewardUnits RoundEvidence::units(const Execution& execution) {
  RewardUnits result;
  double squares = 0;
  const auto pool = [&](double count, double mean, double variance) {
    result.rows += count;
    squares += count * variance;
    result.centre += (mean - result.centre) * (count / result.rows);
  };
  past_.each_part(pool, execution);
  if (live_.sums()) {
    const Moments& played = live_.sums()->played();
    const Index y = played.size() - 1;
    pool(live_.sums()->rounds(), played.mean()[y], played.scatter()(y, y) / played.weight());
  }
  const double deviation = std::sqrt(squares / result.rows);
  if (rewards_differ(result.centre, deviation)) result.deviation = deviation;
  return result;
}

IVBANDIT_INLINE Model RoundEvidence::moments(const RewardUnits& units, bool corrected,
                                             const Execution& execution) {
  Model model;
  if (live_.sums()) append_nuisance(*live_.sums(), corrected, model);
  const Coefficients theta{model.size(), features_->size()};
  model.append(1, kPriors.level);
  model.append_groups(features_->groups());
  if (live_.sums()) RoundSources(*live_.sums(), theta, units).add_to(model.sources, regressor_);
  if (past_.rows() == 0) return model;
  model.sources.push_back(past_.source(features_, theta, units, execution));
  if (regressor_ == Regressor::kChosen) {
    // The past tells of f. If a share s of offers is declined, it misses what offers earn by about
    // s deviations of the reward, and so is worth no more than 1 / s^2 rows.
    const double share = live_.declined_share();
    model.sources.back().normal *= 1 / (1 + share * share * static_cast<double>(past_.rows()));
  }
  return model;
}

IVBANDIT_INLINE void RoundEvidence::pose_moments(const Posterior& last, const RewardUnits& units,
                                                 bool renewed, Problem& problem,
                                                 const Execution& execution) {
  const bool cold = test_controls(units, execution) || variances_.priors.empty();
  Model& model = problem.model = moments(units, live_.controls_rejected(), execution);
  model.resume(variances_);
  problem.effort = {cold      ? kTuning.cold_steps
                    : renewed ? kTuning.new_feature_steps
                              : kTuning.usual_steps};
  if (past_.rows() > 0 && settings_.uses_instruments()) {
    model.trust = last.is_linear() ? last.trust.value_or(Trust()) : Trust();
    // The live rounds need a fit behind them, to know their noise.
    if (model.sources.size() > 1 && variances_.noises.size() == model.sources.size())
      problem.effort.weighing_pass = 0;
  }
  Posterior& next = problem.posterior.emplace();
  next.features = features_;
  next.centre = units.centre;
  next.scale = units.deviation;
  problem.finish = [this, units, &problem](const ModelFit& /*fit*/) {
    finish_moments(units, problem);
    variances_ = problem.model.variances();
  };
}

IVBANDIT_INLINE bool RoundEvidence::test_controls(const RewardUnits& units,
                                                  const Execution& execution) {
  if (!live_.control_test_due()) return false;
  Model plain = moments(units, false, execution);
  plain.resume(variances_);
  const bool cold = live_.controls_rejected() || variances_.priors.empty();
  const ModelFit found = solve(plain, {cold ? kTuning.cold_steps : kTuning.usual_steps}, execution);
  live_.record_control_test(control_function_p_value(plain, found, moments(units, true, execution),
                                                     live_.sums()->features().parts()));
  return live_.controls_rejected();
}

IVBANDIT_INLINE void RoundEvidence::finish_moments(const RewardUnits& units,
                                                   Problem& problem) const {
  Posterior& next = *problem.posterior;
  next.precision = units.rows / (std::max(next.degrees_of_freedom, 1.0) *
                                 problem.model.sources.front().noise.value);
  const Index p = 1 + features_->size();
  const Index nuisance = next.theta.size() - p;
  if (!live_.roles().confounded_arms) {
    if (nuisance == 0) return;
    next.nuisance_features = live_.sums()->features().noise;
    next.nuisance_centre = live_.sums()->played().mean().head(nuisance);
    return;
  }
  // Each arm has its own noise, so scores have no use for that. The instruments reveal its bias
  // whichever arms are played, or never do. So choices explore only what would be unknown even if
  // it were known.
  const Matrix factor = inverse_root(next.root.transpose()).rightCols(p);
  next.theta = next.theta.tail(p).eval();
  next.root = next.root.bottomRightCorner(p, p).eval();
  problem.explored.emplace(next).root = inverse_root(definite_root(squares_of(factor)));
}

}  // namespace ivbandit::detail
