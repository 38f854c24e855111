// Learns what each choice earns, given all that the round shows. A policy chooses by what it sees,
// so this regression is valid under any confounding. It is f itself only where there is none.
#pragma once

#include <utility>

#include "ivbandit/regression/arms/arm_feature_choice.hpp"
#include "ivbandit/regression/arms/arm_fit.hpp"
#include "ivbandit/regression/arms/arm_reading.hpp"
#include "ivbandit/regression/arms/control_function.hpp"

namespace ivbandit::detail {

struct ArmSettings {
  Family family = Family(FamilyKind::kGaussian);  // The noise of a Gaussian one is learnt.
  Index rank = 0;                                 // The most landmarks.
  double half_life = kInfinity;
};

// Every reward updates the posterior at once. Refits choose features and variances anew.
class ArmLearner {
 public:
  ArmLearner(const ArmSettings& settings, const Sight& sight)
      : rank_(settings.rank), evidence_(sight, settings.half_life) {
    posterior_.sight = sight;
    posterior_.family = settings.family;
  }

  const ArmPosterior& posterior() const { return posterior_; }
  const ArmEvidence& evidence() const { return evidence_; }

  // Comes before each add, and does the work that may take long. A caller who ends no epochs, or
  // who brings a very long batch, gets refits all the same.
  void prepare(const Execution& execution) {
    constexpr double kOverdue = 4;
    if (evidence_.full()) make_room(execution);
    if (progress() >= kOverdue) fit(execution);
  }

  void add(const PlayedRound& round, Index arm, double reward) {
    evidence_.add(round, arm, reward, true);
    if (posterior_.empty()) return;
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

  // For a log with instruments. Its rewards must be Gaussian, and live rounds must have none. If it
  // is stopped, the learner must not be used again.
  void add_confounded(const Log& log, const Execution& execution) {
    const Index n = log.rewards.size();
    const Index parts = (n + kArmTuning.most_rows - 1) / kArmTuning.most_rows;
    for (Index k = 0; k < parts; ++k) {
      const Log part = log.segment(k * n / parts, (k + 1) * n / parts - k * n / parts);
      evidence_.announce(part);
      if (evidence_.complete()) {  // A draft tells which columns matter.
        fit_once(true, execution, &part);
        evidence_.set_older({});
      }
      fit_once(false, execution, &part);
    }
    fitted_at_ = evidence_.rewards();
  }

  void refit(const Execution& execution) {
    if (evidence_.rewards() == fitted_at_) return;
    if (has_unfitted_ || posterior_.empty() || progress() >= 1 ||
        sees_novelty(evidence_, *posterior_.features))
      fit(execution);
  }

  // What it believes, as rows that another model can learn from: the rounds that it kept, as often
  // as it takes to match its rewards, each earning its mean give or take the noise. Its rewards
  // must be Gaussian, and it must not read instruments.
  PastRounds as_log(const Execution& execution) {
    constexpr double kMostRows = 65'536;  // The other model reads them in about a second.
    if (evidence_.rewards() > fitted_at_) fit(execution);
    const RewardRows rows = evidence_.sample(limits::kRounds);
    double weight = 0;
    for (Index i = 0; i < rows.size(); ++i) weight += rows.rewards(i).count;
    const double per_weight = std::min(evidence_.summary().count, kMostRows) / weight;
    std::vector<Index> picks;
    std::vector<double> rewards;
    double due = 0.5;
    for (Index i = 0; i < rows.size(); ++i) {
      due += per_weight * rows.rewards(i).count;
      double score = 0;
      if (!posterior_.empty() && due >= 1) {
        reading_.read(posterior_,
                      {rows.shown(i), MatrixView(evidence_.catalogue()[rows.key(i)]), {}, {}});
        score = reading_[0].score;
      }
      for (; due >= 1; due -= 1) {
        const double sign = picks.size() % 2 == 0 ? 1 : -1;
        const double error = posterior_.empty() ? 0 : sign * std::sqrt(posterior_.noise);
        picks.push_back(i);
        rewards.push_back(posterior_.centre + posterior_.scale * (score + error));
      }
    }
    return {rows.shown(picks),
            evidence_.catalogue().rows(rows.keys(picks)),
            Span<double>(rewards).vector(),
            {}};
  }

 private:
  friend struct Stored<ArmLearner>;

  // How far the rewards have come from the last fit towards the next.
  double progress() const {
    constexpr double kFitsAHalfLife = 4;
    const ArmTuning& tuning = kArmTuning;
    const auto then = static_cast<double>(fitted_at_);
    const double growth = then < tuning.few_rewards ? tuning.early_growth : tuning.growth;
    const double wait = std::min((growth - 1) * then, evidence_.half_life() / kFitsAHalfLife);
    return static_cast<double>(evidence_.rewards() - fitted_at_) / std::max(wait, 1.0);
  }

  void make_room(const Execution& execution) {
    if (evidence_.complete() || progress() >= 1 || sees_novelty(evidence_, *posterior_.features))
      fit(execution, true);
    evidence_.make_room(posterior_, execution);
  }

  // Features follow the last fit's slopes, so a fit on far more rows than that had is made twice.
  // While all rewards are equal there is nothing to fit, unless rows must be summed.
  void fit(const Execution& execution, bool even_if_equal = false) {
    constexpr Index kFarMore = 4;
    evidence_.catch_up();
    const RewardSummary& rewards = evidence_.summary();
    const bool differ = rewards_differ(rewards.mean, std::sqrt(rewards.squares / rewards.count));
    if (posterior_.family.is(FamilyKind::kGaussian) && !differ && posterior_.empty() &&
        !even_if_equal) {
      posterior_.centre = rewards.mean;
      posterior_.scale = std::max(std::abs(rewards.mean), 1.0);
    } else {
      if (evidence_.rewards() > kFarMore * std::max<Index>(chosen_at_, kFarMore))
        fit_once(true, execution);
      fit_once(false, execution);
    }
    fitted_at_ = evidence_.rewards();
    has_unfitted_ = false;
  }

  // Nothing changes if it throws. `confounded` is a log that has just been announced, or null.
  void fit_once(bool is_draft, const Execution& execution, const Log* confounded = nullptr) {
    const OwnArms own(evidence_);
    const Capacity capacity(evidence_, own.most, rank_);
    const bool renews = wants_features(capacity, own.most);
    ArmPosterior next = blank_posterior();
    next.features = renews ? choose_arm_features(evidence_, posterior_, variances_.multiples,
                                                 capacity, execution)
                           : posterior_.features;
    next.most_own_parts = own.most;
    inherit(own, next);
    Vector scores = starting_scores(next, execution);
    ArmSums older =
        evidence_.older_for(next.features, own.keys, posterior_.scale / next.scale, execution);
    if (confounded != nullptr) {
      ArmSums logged = sums_of_confounded(*confounded, next, variances_.multiples, execution);
      logged.merge(older);
      older = std::move(logged);
    }
    const RewardRows& kept = evidence_.kept();
    const ArmDesign design(kept, kept.size(), evidence_.catalogue(), next.features, own.keys,
                           execution);
    ArmVariances variances = variances_;
    const bool cheap = static_cast<double>(kept.size()) < kArmTuning.few_rewards;
    const Index steps = is_draft ? kArmTuning.draft_steps : cheap ? kArmTuning.early_steps : 1;
    ArmFit(next, variances, design, older, evidence_.catalogue(), execution)
        .run(std::move(scores), steps);

    evidence_.set_older(std::move(older));
    posterior_ = std::move(next);
    variances_ = std::move(variances);
    if (renews && !is_draft) chosen_at_ = evidence_.rewards();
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

  // Scores are measured from the mean reward's, which stays put once sums depend on it. Half a
  // reward each way keeps it finite under a link.
  ArmPosterior blank_posterior() const {
    const RewardSummary& rewards = evidence_.summary();
    ArmPosterior next;
    next.sight = posterior_.sight;
    next.family = posterior_.family;
    next.two_valued = evidence_.two_valued();
    next.rewards = rewards.count;
    next.range = evidence_.range();
    next.centre = rewards.mean;
    if (next.family.is(FamilyKind::kGaussian)) {
      const double deviation = std::sqrt(rewards.squares / rewards.count);
      next.scale = rewards_differ(rewards.mean, deviation) ? deviation : posterior_.scale;
      next.noise = variances_.noise;
    } else {
      const bool has_units = next.family.is(FamilyKind::kGamma);
      next.centre = next.family.score(
          has_units ? rewards.mean : (rewards.count * rewards.mean + 0.5) / (rewards.count + 1));
    }
    if (!evidence_.complete()) next.centre = posterior_.centre;
    return next;
  }

  // Each arm's noise and the levels' effects start from what they were.
  void inherit(const OwnArms& own, ArmPosterior& next) const {
    const std::vector<Index>& levels = next.features->levels();
    const Picks places = places_among(
        levels, posterior_.empty() ? std::vector<Index>() : posterior_.features->levels());
    const auto carried = [&](const LevelEffects* old) {
      LevelEffects effects = LevelEffects::unknown(length(levels), 0);
      if (old != nullptr)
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
    if (posterior_.empty() || next.family.is(FamilyKind::kGaussian))
      return Vector::Zero(kept.size());
    std::set<ArmKey> keys;
    for (const auto& [key, part] : posterior_.own_parts) keys.insert(key);
    const ArmDesign old(kept, kept.size(), evidence_.catalogue(), posterior_.features, keys,
                        execution);
    return (old.smooth_scores(posterior_) + old.level_scores(posterior_)).array() +
           posterior_.centre - next.centre;
  }

  Index rank_;
  ArmEvidence evidence_;
  ArmPosterior posterior_;
  ArmVariances variances_;
  Index fitted_at_ = 0;  // The rewards that there were at the last fit,
  Index chosen_at_ = 0;  // and when its features were chosen.
  bool has_unfitted_ = false;
  Transient<ArmReading> reading_;
};

}  // namespace ivbandit::detail
