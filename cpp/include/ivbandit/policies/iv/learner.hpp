// Keeps the default policy's data, features and fit in step as rounds arrive.
#pragma once

#include <optional>
#include <utility>

#include "ivbandit/base/random.hpp"
#include "ivbandit/explore/two_coins.hpp"
#include "ivbandit/policies/iv/log_sums.hpp"
#include "ivbandit/policies/iv/reward_model.hpp"

namespace ivbandit::detail {

struct LearnerSettings {
  std::optional<Kernel> kernel;
  std::optional<Kernel> dual_kernel;
  Index rank = 0;
  double retention = 1;
};

// Features are chosen anew when the data have doubled, for as long as every row is still kept, and
// whenever arms appear that the features do not cover. Between those times rounds stream into sums.
class Learner {
 public:
  explicit Learner(LearnerSettings settings) : settings_(std::move(settings)) {}

  void start(const Roles& roles) {
    roles_ = roles;
    history_ = History(roles.layout);
  }

  void add(PlayedRound round, Index taken, double reward, const Execution& execution) {
    if (history_.full()) {  // Old rounds are about to go, so they must be in the sums by now.
      if (!live_ || due_for_features() || due_for_sums()) refit(execution);
      fold();
    }
    if (roles_.confounded_context) {
      const double uniform = unit_interval(scramble(rewards_));
      round.probabilities = second_coin(round.probabilities, round.chosen, uniform, probabilities_);
    }
    history_.add(round, taken, reward);
    disobeyed_ = disobeyed_ || taken != round.chosen;
    ++rewards_;
    ++unfolded_;
  }

  void add_log(const Sample& sample, bool instrumented, const Execution& execution) {
    // In a log without instruments, the inputs stand in for them.
    const auto& dual_kernel = instrumented ? settings_.dual_kernel : settings_.kernel;
    const IVSettings log_settings{settings_.kernel, dual_kernel, {}, {}};
    LogSums log =
        log_ ? *log_ : LogSums(log_settings, sample, std::min(settings_.rank, kTunedRank));
    // Whichever source is the larger chooses the features.
    const bool leads = log.kept().complete() && history_.complete() &&
                       (!live_ || log.kept().seen() + sample.size() > rewards_);
    log.add(sample, leads || !live_ ? nullptr : &primal_, execution);
    if (leads) {
      primal_ = log.design().primal;
      default_kernel_ = log.design().default_kernel;
      chosen_at_ = rewards_ + log.kept().seen();
      live_.reset();
      fit_ = {};
    }
    log_ = std::move(log);
  }

  void refit(const Execution& execution) {
    if (rewards_ == 0 && !log_) return;
    const bool rebuilt =
        rewards_ > 0 && (!live_ || due_for_features() || due_for_sums() || sees_novelty());
    if (rebuilt) rebuild(execution);
    fold();
    const RewardModel model(primal_, live_ ? &*live_ : nullptr,
                            log_ ? &log_->information(execution) : nullptr);
    const bool review =
        roles_.confounded_context && rewards_ >= std::max<Index>(2 * reviewed_at_, 64);
    if (review) {
      const RewardFit trusting = model.fit(false, fit_.variances, doubting_ ? 6 : 1, execution);
      doubting_ = model.trust(trusting) < (doubting_ ? 1e-2 : 1e-4);
      reviewed_at_ = rewards_;
    }
    const bool cold = fit_.deviation == 0 || (review && doubting_);
    // Variances carry over, so one step a refit keeps up with them.
    const Index steps = cold ? 6 : (rebuilt ? 3 : 1);
    fit_ = model.fit(doubting_, fit_.variances, steps, execution);
  }

  const Roles& roles() const { return roles_; }
  const History& history() const { return history_; }
  const Basis& primal() const { return primal_; }
  const RewardFit& fit() const { return fit_; }
  std::optional<LiveSums>& live() { return live_; }
  bool doubting() const { return doubting_; }

  // When loading a policy that has played, start() comes first.
  void serialize(Archive& archive, const Layout& layout) {
    bool has_live = live_.has_value();
    archive(history_, disobeyed_, primal_, default_kernel_, log_, doubting_, fit_, has_live);
    archive.counts(rewards_, unfolded_, chosen_at_, summed_at_, reviewed_at_);
    if (has_live && archive.loading()) live_.emplace();
    if (live_) live_->serialize(archive, roles_, primal_, settings_.retention);

    primal_.map.check(archive, layout.inputs());
    archive.check(default_kernel_.fits(layout.inputs()) &&
                  (rewards_ == 0) == (history_.size() == 0) &&
                  (rewards_ == 0 || roles_.layout.action > 0));
    archive.check(!live_ || (unfolded_ <= history_.size() && rewards_ > 0));
    archive.check(primal_.groups.empty() == (chosen_at_ == 0) &&
                  (chosen_at_ > 0 || (!live_ && !log_)));
    archive.check(!doubting_ || roles_.confounded_context);
    archive.check(!log_ || (log_->design().primal.size() == primal_.size() &&
                            log_->kept().view().X.cols() == layout.inputs()));
    if (fit_.mean.size() == 0) return;
    const Blocks blocks = live_ && roles_.confounded_context ? live_->blocks() : Blocks();
    const Index nuisance = fit_.nuisance_centre.size();
    archive.check(fit_.prior.size() == primal_.size() &&
                  (nuisance == 0 || nuisance == blocks.controls || nuisance == blocks.nuisance()));
  }

 private:
  Index rows() const { return rewards_ + (log_ ? log_->kept().seen() : 0); }

  bool due_for_features() const {
    const bool kept = history_.complete() && (!log_ || log_->kept().complete());
    return chosen_at_ == 0 || (kept && rows() >= 2 * chosen_at_ &&
                               (primal_.map.depends_on_data() || chosen_at_ < kSettled));
  }

  // The scales of the controls come from live rounds alone.
  bool due_for_sums() const {
    return (disobeyed_ && live_->blocks().chosen == 0) ||
           (history_.complete() && rewards_ >= 2 * summed_at_ && summed_at_ < kSettled);
  }

  Matrix offered_inputs(Index from, Index count) const {
    return offered_rows(history_, from, count, roles_.layout.inputs(), Roles::write_input);
  }

  Matrix played_inputs(const std::vector<Index>& rounds) const {
    Matrix X(length(rounds), roles_.layout.inputs());
    MatrixOut out(X);
    for (Index i = 0; i < X.rows(); ++i)
      Roles::write_input(history_[rounds[i]], history_[rounds[i]].chosen, out, i);
    return X;
  }

  // Whether the features leave out much more of the kernel on recent arms than they used to.
  bool sees_novelty() const {
    if (!primal_.map.depends_on_data()) return false;
    const Matrix recent = offered_inputs(std::max<Index>(history_.size() - 64, 0), 256);
    const auto& landmarks = primal_.map.landmarks();
    const Matrix F = primal_.map(recent);
    const Vector whole =
        gram_diagonal(landmarks ? landmarks->kernel : settings_.kernel.value_or(Kernel()), recent);
    const double left = landmarks ? primal_.map.residuals(recent, F).mean()
                                  : (whole - F.rowwise().squaredNorm()).mean();
    return left > 2 * primal_.usual_residual + 0.005 * whole.mean();
  }

  void rebuild(const Execution& execution) {
    Basis primal = primal_;
    DefaultKernel default_kernel = default_kernel_;
    std::optional<LogSums> log = log_;
    const bool retune = due_for_features();
    if (retune || sees_novelty()) {
      primal = choose_features(default_kernel, retune, execution);
      if (log) log->rebase(primal, execution);
    }
    LiveSums live(roles_, primal, settings_.dual_kernel, history_, disobeyed_, settings_.retention);
    live.add(primal, history_, 0, execution);

    primal_ = std::move(primal);
    default_kernel_ = std::move(default_kernel);
    log_ = std::move(log);
    live_ = std::move(live);
    fit_.mean.resize(0);  // It belongs to the old features.
    fit_.root.resize(0, 0);
    chosen_at_ = retune ? rows() : chosen_at_;
    summed_at_ = rewards_;
    unfolded_ = 0;
  }

  Basis choose_features(DefaultKernel& default_kernel, bool retune,
                        const Execution& execution) const {
    const Index count = std::max(3 * settings_.rank, kScaleRows);
    const bool fixed = settings_.kernel && primal_.size() > 0 && !primal_.map.depends_on_data();
    Matrix points = offered_inputs(0, fixed ? 2 * kSettled : 256);
    if (!fixed) points = stacked(points, played_inputs(spread_rows(history_.size(), count)));
    if (log_) points = stacked(points, spread_sample(log_->kept().view().X, count / 2));
    if (fixed) return {primal_.map, primal_.groups, points};
    if (settings_.kernel)
      return kernel_basis(*settings_.kernel, RowMatrix(points), settings_.rank, execution);
    if (retune) default_kernel.rescale(points, roles_.layout.context);
    if (retune && 2 * rewards_ > rows() && rewards_ >= 16) tune(default_kernel, execution);

    return default_kernel.basis(points, settings_.rank, execution);
  }

  // Length scales that suit E[y | c, z, arm chosen]: the function that decisions rest on, and at
  // least as rough as f. The ridge is set later, by evidence that is valid under confounding.
  void tune(DefaultKernel& kernel, const Execution& execution) const {
    const std::vector<Index> picks = spread_rows(history_.size(), kTuningRows);
    const Index n = length(picks);
    const bool controlled =
        (roles_.confounded_context || roles_.confounded_arms) && 4 * roles_.layout.instrument < n;
    const Matrix X = played_inputs(picks);
    Matrix instruments(n, controlled ? roles_.layout.instrument : 0);
    Vector y(n);

    for (Index i = 0; i < n; ++i) {
      const RewardedRound round = history_[picks[i]];

      if (controlled) instruments.row(i) = round.instrument(round.chosen).vector();
      y[i] = round.reward;
    }
    const RowSpace space(Vector::Ones(n), instruments.rowwise() - instruments.row(0));
    RegressionEvidence evidence(space, space.standardised(y));
    tune_lengthscales(kernel, X, std::ref(evidence), 6, execution);
  }

  void fold() {
    if (live_ && unfolded_ > 0) live_->add(primal_, history_, history_.size() - unfolded_);
    unfolded_ = 0;
  }

  // Scales and centres that come from this many rows are good enough to keep.
  static constexpr Index kSettled = 150;

  LearnerSettings settings_;
  Roles roles_;
  History history_;
  Index rewards_ = 0;
  Index unfolded_ = 0;  // The latest rounds, which are not yet in live_.
  bool disobeyed_ = false;

  Basis primal_;
  DefaultKernel default_kernel_;
  std::optional<LiveSums> live_;
  std::optional<LogSums> log_;
  Index chosen_at_ = 0;    // rows() when the features were chosen,
  Index summed_at_ = 0;    // rewards_ when the sums were made anew,
  Index reviewed_at_ = 0;  // and when the trust in the control function was tested.
  bool doubting_ = false;
  RewardFit fit_;
  std::vector<double> probabilities_;  // Working memory.
};

}  // namespace ivbandit::detail
