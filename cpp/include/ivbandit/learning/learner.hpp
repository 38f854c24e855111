// The kernel model's learner, for f as one function of [context, action]. It keeps evidence,
// features and the posterior in step as rewards arrive.
#pragma once

#include <optional>
#include <variant>

#include "ivbandit/evidence/points/certificate.hpp"
#include "ivbandit/evidence/points/likelihood_certificate.hpp"
#include "ivbandit/evidence/rounds/overidentification.hpp"
#include "ivbandit/learning/no_learner.hpp"
#include "ivbandit/learning/rank_one_updates.hpp"
#include "ivbandit/model/trust.hpp"

namespace ivbandit::detail {

struct LearnerSettings {
  std::optional<Kernel> kernel;  // Empty: the default kernel.
  Index rank = 0;
  double half_life = kInfinity;
  // Evidence under confounding is refitted at the end of each epoch. A likelihood also updates the
  // posterior with each reward, on features that grow.
  std::variant<ConfoundingSettings, LikelihoodSettings> evidence;
  Prior prior = {};
  std::optional<theory::Bounds> certificate = {};  // It needs a likelihood and a kernel.
  Certification certification = Certification::kPublished;
};

// A log as dual IV reads it. Z has its instruments and its exogenous context.
struct LogRows {
  RowMatrix X, Z;
  Span<double> y;

  Sample view() const { return {X, y, Z, {}}; }
};

class Learner : public NoLearner {
 public:
  explicit Learner(const LearnerSettings& settings);
  Needs needs() const;

  void check_layout(const Layout& layout, Index arms) const {
    check_inputs(layout);
    if (evidence_.rounds) evidence_.rounds->settings().check_instruments(layout, arms);
  }

  void check_ready() const;
  void check_reward(const RewardedRound& round) const;
  void check_log(const Log& log) const;

  Beliefs beliefs() const { return {choices_ ? &*choices_ : &posterior_, &posterior_}; }
  bool uses_instruments() const {
    return evidence_.rounds && evidence_.rounds->settings().uses_instruments;
  }
  Roles roles() const { return evidence_.rounds ? evidence_.rounds->roles() : Roles(); }
  FeaturesPtr features() const { return updates_ ? posterior_.features : evidence_.features(); }
  Index live_rows() const { return evidence_.live_rows(); }
  // Only evidence under confounding has one.
  const History& history() const { return evidence_.rounds->history(); }
  const KeptRows* log() const { return evidence_.log ? &evidence_.log->kept() : nullptr; }
  bool has_noncompliance() const { return evidence_.rounds && evidence_.rounds->noncompliance(); }
  std::optional<Trust> trust() const {
    return evidence_.log && uses_instruments() ? std::optional(trust_) : std::nullopt;
  }

  void start(const Layout& layout) {
    if (evidence_.rounds) evidence_.rounds->start(layout);
  }

  bool learns_every_round() const { return updates_.has_value(); }
  bool reads_offers() const { return certificate_ || (updates_ && posterior_.empty()); }

  void offer(const Rounds& round);

  void add(const RewardedRound& round, const Execution& execution) {
    if (evidence_.full()) make_room(execution);
    if (evidence_.rounds) evidence_.rounds->add(round);
    if (updates_) update(round);
  }

  void add_log(const Log& log, const Execution& execution);

  // If the log has no instruments, its inputs stand in for them.
  LogRows rows_of(const Log& log) const;
  // For more rows of a log that is too long to keep: their sums, and adding such sums.
  Moments sums_of(const Log& log, const Execution& execution) const;
  void add_sums(const Moments& sums, Index rows) { evidence_.log.value().merge(sums, rows); }

  void refit(const Execution& execution) {
    if (evidence_.rows() == 0) return;
    const FeaturesPtr renewed = renew_features(execution);
    if (renewed || !updates_) fit(renewed ? renewed : features(), renewed != nullptr, execution);
  }

  // Once an offer has been declined, what it earns is no longer f. This fits that too, for choices
  // to rest on. It follows a refit.
  void fit_offers(const Execution& execution);

  // 1 where the test does not apply.
  double overidentification_p_value(const Execution& execution) const;

  // Says which assumption the data contradict. Null if there is none.
  const char* broken_assumption(const Execution& execution) const;

 private:
  friend struct Stored<Learner>;

  static FeatureSettings feature_settings(const LearnerSettings& settings);

  const std::optional<Kernel>& kernel() const { return choice_.settings().kernel; }

  void check_inputs(const Layout& layout) const {
    if (kernel()) kernel()->check(layout.inputs());
    if (evidence_.rounds) evidence_.rounds->settings().check_context(layout);
  }

  // Old rows are about to go, so the features must first be the right ones to keep them in.
  void make_room(const Execution& execution) {
    if (const FeaturesPtr renewed = renew_features(execution)) fit(renewed, true, execution);
    evidence_.make_room(posterior_);
  }

  // Moves the evidence to new features if it needs them, and returns those. Else it returns null.
  FeaturesPtr renew_features(const Execution& execution);
  void fit(const FeaturesPtr& features, bool renewed, const Execution& execution);

  // The log is the model's last source. The others need a fit behind them, to know their noise.
  void weigh_log(const Model& model, const Execution& execution);
  void temper_log(Model& model, const Execution& execution) const;

  // Returns whether the control function was tested just now, and failed.
  bool test_controls(const Features& features, const Execution& execution);
  Posterior posterior_of(const FeaturesPtr& features, const Problem& problem, ModelFit found) const;

  // The instruments reveal the confounder's bias whichever arms are played, or never do. So choices
  // explore only what would be unknown even if it were known. root: that of all coefficients.
  static Posterior given_the_bias(Posterior posterior, const Matrix& root,
                                  const Execution& execution);

  // While all rewards are equal, nothing is known but their value.
  void forget_fit(double reward);

  // Starts from the prior. X: points like those to come.
  void begin_updates(const Matrix& X, Index context_columns);

  // Learns a reward that the evidence has just been given.
  void observe(Span<double> x, double reward);
  void update(const RewardedRound& round);
  void add_trusted_log(const Log& log, const Execution& execution);

  bool reads_instruments_of(const Log& log) const {
    return uses_instruments() && log.instruments.cols() > 0;
  }

  void add_confounded_log(const Log& log, const Execution& execution);

  Prior prior_;
  FeatureChoice choice_;
  Evidence evidence_;
  Variances variances_;
  Trust trust_;
  std::optional<Posterior> choices_;  // What choices rest on, where that is not the same.
  Variances offer_variances_;
  std::optional<RankOneUpdates> updates_;
  std::optional<Certificate> certificate_;
  std::optional<LikelihoodCertificate> likelihood_certificate_;
  Tape point_;  // Working memory.
};

}  // namespace ivbandit::detail
