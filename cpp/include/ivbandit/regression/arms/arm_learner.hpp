// Learns what each choice earns, given all that the round shows. A policy chooses by what it sees,
// so this regression is valid under any confounding. It is f itself only where there is none.
#pragma once

#include <optional>
#include <utility>

#include "ivbandit/regression/arms/arm_feature_choice.hpp"
#include "ivbandit/regression/arms/arm_fit.hpp"
#include "ivbandit/regression/arms/arm_reading.hpp"
#include "ivbandit/regression/arms/link_choice.hpp"

namespace ivbandit::detail {

struct ArmSettings {
  std::optional<Response> response;  // Empty: its link follows the rewards.
  Index rank = 0;                    // The most landmarks.
  double half_life = kInfinity;
};

// Every reward updates the posterior at once. Refits choose features and variances anew.
class ArmLearner {
 public:
  ArmLearner(const ArmSettings& settings, const Sight& sight)
      : rank_(settings.rank), evidence_(sight, settings.half_life) {
    posterior_.sight = sight;
    if (settings.response) posterior_.response() = *settings.response;
    if (!settings.response) link_choice_.emplace();
  }

  const ArmPosterior& posterior() const { return posterior_; }
  const ArmEvidence& evidence() const { return evidence_; }

  // Comes before each add, and does the work that may take long. A caller who ends no epochs, or
  // who brings a very long batch, gets refits all the same.
  void prepare(const Execution& execution) {
    constexpr double kOverdue = 4;
    if (evidence_.full()) make_room(execution);
    if (progress() >= kOverdue || is_contradicted()) fit(execution);
  }

  void add(const PlayedRound& round, Index arm, double reward) {
    evidence_.add(round, arm, reward, true);
    if (posterior_.empty() || is_contradicted()) return;
    const MatrixView instrument =
        posterior_.sight.reads_instruments ? round.instrument(arm) : MatrixView();
    reading_.read(posterior_, {round.context, MatrixView(round.actions[arm]), instrument, {}});
    reading_.update(posterior_, reward);
  }

  // For a round of the past. The posterior waits for a refit.
  void add_past(const PlayedRound& round, double reward, const Execution& execution) {
    if (evidence_.full()) make_room(execution);
    evidence_.add(round, round.chosen, reward, false);
    has_unfitted_ = true;
  }

  // For a log that live rewards can overrule. Live rounds must have no instruments. If it is
  // stopped, the learner must not be used again.
  void add_log(const Log& log, const Execution& execution) {
    constexpr Index kLeastRows = 64;  // Fewer could not fit a first stage, and wait for more.
    if (log.instruments.cols() == 0 || !evidence_.has_log()) return learn_log(log, execution);
    require(waiting_.rewards.size() == 0 || waiting_.instruments.cols() == log.instruments.cols(),
            "the log has ", log.instruments.cols(), " instruments, but its last piece had ",
            waiting_.instruments.cols());
    if (waiting_.rewards.size() == 0 && log.rewards.size() >= kLeastRows)
      return learn_log(log, execution);
    waiting_.append(log);
    if (waiting_.rewards.size() >= kLeastRows)
      learn_log(std::exchange(waiting_, {}).view(), execution);
  }

  void refit(const Execution& execution) {
    if (evidence_.live_rewards() == fitted_at_) return;
    if (has_unfitted_ || is_contradicted() || posterior_.empty() || progress() >= 1 ||
        sees_novelty(evidence_, *posterior_.features))
      fit(execution);
  }

  // What it believes, as rows that another model can learn from: the rounds that it kept, as often
  // as it takes to match its rewards, each earning its mean give or take the noise. It must
  // not read instruments.
  PastRounds as_log(const Execution& execution) {
    constexpr double kMostRows = 65'536;  // The other model reads them in about a second.
    if (evidence_.live_rewards() > fitted_at_) fit(execution);
    const RewardRows rows = evidence_.sample(limits::kRounds);
    double weight = 0;
    for (Index i = 0; i < rows.size(); ++i) weight += rows.rewards(i).count;
    const double per_weight = std::min(evidence_.summary().count, kMostRows) / weight;
    std::vector<Index> picks;
    std::vector<double> rewards;
    double due = 0.5;
    for (Index i = 0; i < rows.size(); ++i) {
      due += per_weight * rows.rewards(i).count;
      if (due < 1) continue;
      const RewardSummary one = expected(rows.shown(i), evidence_.catalogue()[rows.key(i)]);
      while (due >= 1) {
        due -= 1;
        const double sign = picks.size() % 2 == 0 ? 1 : -1;
        picks.push_back(i);
        rewards.push_back(one.mean + sign * std::sqrt(one.squares));
      }
    }
    return {rows.shown(picks),
            evidence_.catalogue().rows(rows.keys(picks)),
            Span<double>(rewards).vector(),
            {}};
  }

 private:
  friend struct Stored<ArmLearner>;

  // The mean and the variance of one reward.
  RewardSummary expected(Span<double> shown, Span<double> arm) {
    if (posterior_.empty()) return {1, posterior_.mean(0), 0};
    const Sight& sight = posterior_.sight;
    const Index context = sight.layout.context;
    const Index action = sight.layout.action;
    const Span<double> instrument = sight.by_arm() ? arm.segment(action, arm.size() - action)
                                                   : shown.segment(context, shown.size() - context);
    reading_.read(posterior_,
                  {shown.segment(0, context), MatrixView(arm.segment(0, action)), instrument, {}});
    const double score = reading_[0].score;
    return {1, posterior_.mean(score), posterior_.noise * posterior_.variance(score)};
  }

  bool rule_out_link(const RewardSigns& signs) const {
    return link_choice_ && !posterior_.empty() && LinkChoice::rule_out(signs, posterior_);
  }
  bool is_contradicted() const { return rule_out_link(evidence_.signs()); }

  void learn_log(const Log& log, const Execution& execution) {
    evidence_.cover_doses(log);
    for (const auto& rows : dealt_rows(log.rewards.size(), kArmTuning.most_rows)) {
      const PastRounds part = PastRounds::of(log, rows);
      evidence_.count_log(part.view());
      const PastRounds restated = restate_if_contradicted();
      sum_log(part.view(), execution);
      sum_log(restated.view(), execution);
    }
    fitted_at_ = evidence_.live_rewards();
  }

  void sum_log(const Log& log, const Execution& execution) {
    if (log.rewards.empty()) return;
    evidence_.announce(log);
    if (evidence_.complete() && log.contexts.cols() > 1) {
      fit_once(true, execution, &log);  // A draft tells which columns matter.
      evidence_.set_sums({}, {});
    }
    fit_once(false, execution, &log);
  }

  // Returns the rows that stand for any logs, which must be summed at once.
  PastRounds restate_if_contradicted() {
    if (evidence_.complete() || !is_contradicted()) return {};
    return evidence_.restate_sums_as_rows(
        [&](auto shown, auto arm) { return expected(shown, arm); });
  }

  // How far the live rewards have come from the last fit towards the next.
  double progress() const {
    constexpr double kFitsAHalfLife = 4;
    const ArmTuning& tuning = kArmTuning;
    const auto then = static_cast<double>(fitted_at_);
    const double growth = then < tuning.few_rewards ? tuning.early_growth : tuning.growth;
    const double wait = std::min((growth - 1) * then, evidence_.half_life() / kFitsAHalfLife);
    return static_cast<double>(evidence_.live_rewards() - fitted_at_) / std::max(wait, 1.0);
  }

  void make_room(const Execution& execution) {
    if (evidence_.complete() || is_contradicted() || progress() >= 1 ||
        sees_novelty(evidence_, *posterior_.features))
      fit(execution, true);
    evidence_.make_room(posterior_, execution);
  }

  // Features follow the last fit's slopes, so a fit on far more rows than that had is made twice.
  // While all rewards are equal there is nothing to fit, unless rows must be summed.
  void fit(const Execution& execution, bool even_if_equal = false) {
    constexpr Index kFarMore = 4;
    sum_log(restate_if_contradicted().view(), {});  // To stop it would lose the logs.
    evidence_.catch_up();
    const RewardSummary& rewards = evidence_.summary();
    const bool differ = rewards_differ(rewards.mean, std::sqrt(rewards.squares / rewards.count));
    if (posterior_.is_linear() && !differ && posterior_.empty() && !even_if_equal) {
      posterior_.centre = rewards.mean;
      posterior_.scale = std::max(std::abs(rewards.mean), 1.0);
    } else {
      if (evidence_.rewards() > kFarMore * std::max<Index>(chosen_at_, kFarMore))
        fit_once(true, execution);
      fit_once(false, execution);
    }
    fitted_at_ = evidence_.live_rewards();
    has_unfitted_ = false;
  }

  // Nothing changes if it throws. `log` has just been announced, or is null.
  void fit_once(bool is_draft, const Execution& execution, const Log* log = nullptr) {
    const OwnArms own(evidence_);
    const Capacity capacity(evidence_, own.most, rank_);
    const bool renews = wants_features(capacity, own.most);
    const ArmFeaturesPtr features =
        renews
            ? choose_arm_features(evidence_, posterior_, variances_.multiples, capacity, execution)
            : posterior_.features;
    std::optional<FeaturedLog> featured;
    if (log != nullptr)
      featured.emplace(*log, Vector::Ones(log->rewards.size()), *features, execution);
    Link link = posterior_.link();
    if (link_choice_ && evidence_.complete())
      link = link_choice_->best(link, evidence_, *features, featured ? &*featured : nullptr,
                                execution);
    ArmPosterior next = blank_posterior(link);
    next.features = features;
    next.most_own_parts = own.most;
    ArmVariances variances = next.link() == posterior_.link() ? variances_ : ArmVariances();
    Vector scores = starting_scores(next, execution);
    const double rescaling = posterior_.scale / next.scale;
    ArmSums older = evidence_.older_for(next.features, own.keys, rescaling, execution);
    ArmSums logged = evidence_.logged_for(next.features, rescaling, execution);
    if (log != nullptr) {
      const ControlledFit found = featured->fit(next, logged, variances.multiples);
      ArmSums all = sums_of(found, next.features, log->rewards.size());
      all.merge(logged);
      logged = std::move(all);
      if (evidence_.live_rewards() == 0) {
        next.power = found.response.power;
        variances.noise = variances.usual_noise = found.plain_noise;
      }
    } else if (next.power && next.link() == posterior_.link() && !evidence_.has_older()) {
      choose_power(scores, next, variances);
    }
    if (next.learns_noise()) next.noise = variances.noise;
    inherit(own, next);
    const RewardRows& kept = evidence_.kept();
    const ArmDesign design(kept, kept.size(), evidence_.catalogue(), next.features, own.keys,
                           execution);
    const bool cheap = static_cast<double>(kept.size()) < kArmTuning.few_rewards;
    const Index steps = is_draft || log != nullptr ? kArmTuning.draft_steps
                        : cheap                    ? kArmTuning.early_steps
                                                   : 1;
    ArmFit(next, variances, design, older, logged, evidence_.catalogue(), execution)
        .run(std::move(scores), steps);

    evidence_.set_sums(std::move(older), std::move(logged));
    posterior_ = std::move(next);
    variances_ = std::move(variances);
    if (renews && !is_draft) chosen_at_ = evidence_.rewards();
  }

  // scores: those of the kept rows.
  void choose_power(const Vector& scores, ArmPosterior& next, ArmVariances& variances) const {
    if (posterior_.empty()) return;
    PowerChoice choice(next);
    for (Index i = 0; i < scores.size(); ++i) {
      const auto [count, mean, squares] = evidence_.kept().rewards(i);
      choice.add(scores[i], count, squares + count * std::pow(mean - next.mean(scores[i]), 2));
    }
    const double power = choice.best();
    variances.noise *= choice.noise_factor(power);
    next.power = power;
  }

  // Carrying sums to new features loses a little, so once there are sums it takes a reason.
  bool wants_features(const Capacity& capacity, Index own_parts) const {
    constexpr double kHalfLives = 2;  // By then the features were chosen on what is forgotten.
    if (evidence_.complete()) return true;
    const ArmFeatures& features = *posterior_.features;
    const auto room = static_cast<double>(capacity.landmarks);
    const bool outgrown =
        room >= kArmTuning.growth * static_cast<double>(features.context.most_landmarks());
    const bool too_large =
        own_parts > posterior_.most_own_parts && features.context.landmarks() > capacity.of_a_kind;
    const bool blind = evidence_.describes_arms() && !features.reads_actions() && own_parts == 0;
    return outgrown || too_large || blind || sees_novelty(evidence_, features) ||
           static_cast<double>(evidence_.rewards() - chosen_at_) >
               kHalfLives * evidence_.half_life();
  }

  // The link, and the score from which others are measured, stay put once sums depend on them.
  ArmPosterior blank_posterior(Link link) const {
    const RewardSummary& rewards = evidence_.summary();
    ArmPosterior next;
    next.sight = posterior_.sight;
    next.response() = posterior_;
    next.two_valued = evidence_.two_valued();
    next.rewards = rewards.count;
    next.range = evidence_.range();
    if (evidence_.complete()) {
      if (link != next.link() || is_contradicted())
        next.response() = Response::of(link, evidence_.signs());
      next.centre_on(rewards);
    }
    const double deviation = std::sqrt(rewards.squares / rewards.count);
    if (next.is_linear() && rewards_differ(rewards.mean, deviation)) next.scale = deviation;
    return next;
  }

  // Each arm's noise and the levels' effects start from what they were.
  void inherit(const OwnArms& own, ArmPosterior& next) const {
    const std::vector<Index>& levels = next.features->levels();
    const Picks places = places_among(
        levels, posterior_.empty() ? std::vector<Index>() : posterior_.features->levels());
    const auto carried = [&](const LevelEffects* old) {
      LevelEffects effects = LevelEffects::unknown(length(levels), 0);
      if (old != nullptr && next.link() == posterior_.link())
        effects.means =
            picked(old->means, places, Picks().run(0, 1)) * (posterior_.scale / next.scale);
      return effects;
    };
    next.levels = carried(&posterior_.levels);
    for (const ArmKey key : own.keys) {
      const OwnPart* old = posterior_.own_part(key);
      OwnPart& part = next.own_parts[key];
      part.levels = carried(old != nullptr ? &old->levels : nullptr);
      part.noise = next.noise * (old != nullptr ? posterior_.noise_of(*old) / posterior_.noise : 1);
    }
  }

  // Of the kept rows. They matter only under a link.
  Vector starting_scores(const ArmPosterior& next, const Execution& execution) const {
    const RewardRows& kept = evidence_.kept();
    if (posterior_.empty() || next.is_linear() || next.link() != posterior_.link())
      return Vector::Zero(kept.size());
    std::set<ArmKey> keys;
    for (const auto& [key, part] : posterior_.own_parts) keys.insert(key);
    const ArmDesign old(kept, kept.size(), evidence_.catalogue(), posterior_.features, keys,
                        execution);
    return (old.smooth_scores(posterior_) + old.level_scores(posterior_)).array() +
           posterior_.centre - next.centre;
  }

  Index rank_;
  std::optional<LinkChoice> link_choice_;  // Empty if the link is given.
  ArmEvidence evidence_;
  ArmPosterior posterior_;
  ArmVariances variances_;
  PastRounds waiting_;   // Small pieces of a log with instruments.
  Index fitted_at_ = 0;  // The live rewards that there were at the last fit,
  Index chosen_at_ = 0;  // and all rewards when its features were chosen.
  bool has_unfitted_ = false;
  Transient<ArmReading> reading_;
};

}  // namespace ivbandit::detail
